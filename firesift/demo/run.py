"""Run the real flows against stand-ins that serve a simulated summer."""

import json
import os
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from firesift.core.extras import has_extra
from firesift.core.settings import ENV_PREFIX
from firesift.demo import summer
from firesift.demo.server import Request, Response, StandIn
from firesift.demo.services import LABELS_UNTIL, simulated_services
from firesift.flows.detections.regions import select
from firesift.flows.export import export_of
from firesift.flows.lists.fetch import BEFORE_TRAINING, ListFetch
from firesift.flows.modelling.registry import load_model
from firesift.flows.modelling.testing import compare
from firesift.flows.night.report import NightReport
from firesift.flows.opening import open_workspace
from firesift.flows.orchestration.nights import run_nights_now
from firesift.flows.orchestration.server import temporary_server
from firesift.flows.views import last_situation
from firesift.models.card import Card, Recipe
from firesift.models.comparison import Comparison
from firesift.storage.exports import write_dataset
from firesift.storage.files import write_bytes
from firesift.storage.workspace import Workspace

_FILES = {
    "Situation report": "situation.html",
    "Dataset": "detections.parquet",
    "Dataset of fires": "fires.parquet",
}
_WITH_CONTEXT = timedelta(days=100)
_NETWORKS = (Recipe(kind="ensemble", epochs=6), Recipe(kind="fusion", epochs=3))


@dataclass(frozen=True)
class Demo:
    cards: list[Card]
    # The trained trees, against the starter.
    comparison: Comparison
    night: NightReport
    # Each message's title and body.
    alerts: list[tuple[str, str]]
    # The files that it wrote besides the night's, by what they are.
    files: dict[str, Path]


class _Recipient(StandIn):
    def respond(self, request: Request) -> Response:
        return Response(b"ok")


def run_demo(location: str) -> Demo:
    with simulated_services() as services, _Recipient() as recipient:
        services.eumetview.pixels, services.eumetview.now = summer.scans(), summer.NIGHT
        own = {
            "simulated": "true",
            "danger": "true",
            "danger_degrees": "0.4",
            "history_days": str(len(summer.DAYS) - 1),
            "alert_urls": recipient.url.replace("http", "json"),
        }
        _use_only(services.settings() | own)
        # The made-up lists stay in the workspace, and the user's real ones stay out of it.
        os.environ[f"{ENV_PREFIX}CACHE_FOLDER"] = str(Workspace(location).local_folder("cache"))
        workspace = open_workspace(location)
        workspace.refuse_mixing()
        home = workspace.local_folder("prefect")
        home.mkdir(parents=True, exist_ok=True)
        os.environ["PREFECT_HOME"] = str(home)
        files = {name: Path(location, file) for name, file in _FILES.items()}
        with temporary_server(workspace):
            cards, comparison = _learn(workspace, files)
            recipient.requests.clear()
            (night,) = run_nights_now(workspace, [summer.REGION], summer.NIGHT)
    if isinstance(night, Exception):
        raise night
    write_bytes(files["Situation report"], last_situation(workspace, None).page())
    messages = (json.loads(request.body) for request in recipient.requests)
    alerts = [(message["title"], message["message"]) for message in messages]
    return Demo(cards, comparison, night, alerts, files)


def _learn(workspace: Workspace, files: dict[str, Path]) -> tuple[list[Card], Comparison]:
    """Backfill, export, and train from the export."""
    from firesift.flows.orchestration.prefect_flows import backfill, training

    first, address = summer.DAYS.first, workspace.address
    backfill(address, summer.REGION, first, LABELS_UNTIL, ["firms"])
    backfill(address, None, first, first + _WITH_CONTEXT)
    ListFetch(workspace.settings, BEFORE_TRAINING).run()
    labelled = select(workspace, None, None, LABELS_UNTIL)
    for name, layer in (("Dataset", "detections"), ("Dataset of fires", "events")):
        export = export_of(labelled, layer, None, answers=False)
        write_dataset(files[name], export.chunks(), export.columns)
    recipes = [Recipe(), *(_NETWORKS if has_extra("networks") else ())]
    cards = [training(address, recipe, dataset=files["Dataset"]).card for recipe in recipes]
    both = [load_model(workspace, name) for name in (cards[0].id, "starter")]
    return cards, compare(labelled, both, files["Dataset"])


def _use_only(settings: dict[str, str]) -> None:
    """Put the user's own settings and Prefect server out of this process's reach."""
    for name in [name for name in os.environ if name.upper().startswith((ENV_PREFIX, "PREFECT_"))]:
        del os.environ[name]
    os.environ.update({ENV_PREFIX + name.upper(): value for name, value in settings.items()})
