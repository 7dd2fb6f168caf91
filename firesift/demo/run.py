"""Run the real flows against stand-ins that serve a simulated summer."""

import os
from datetime import timedelta

from firesift.core.extras import has_extra
from firesift.core.settings import ENV_PREFIX
from firesift.demo import summer
from firesift.demo.services import LABELS_UNTIL, simulated_services
from firesift.flows.lists.fetch import BEFORE_TRAINING, ListFetch
from firesift.flows.night.report import NightReport
from firesift.flows.opening import open_workspace
from firesift.flows.orchestration.nights import run_nights_now
from firesift.flows.orchestration.server import temporary_server
from firesift.models.card import Card, Recipe
from firesift.storage.workspace import Workspace

_WITH_CONTEXT = timedelta(days=100)
_NETWORKS = (Recipe(kind="ensemble", epochs=6), Recipe(kind="fusion", epochs=3))


def run_demo(location: str) -> tuple[list[Card], NightReport]:
    recipes = [Recipe()]
    if has_extra("networks"):
        recipes.extend(_NETWORKS)
    with simulated_services() as services:
        history = {
            "simulated": "true",
            "danger": "true",
            "danger_degrees": "0.4",
            "history_days": str(len(summer.DAYS) - 1),
        }
        _use_only(services.settings() | history)
        # The made-up lists stay in the workspace, and the user's real ones stay out of it.
        os.environ[f"{ENV_PREFIX}CACHE_FOLDER"] = str(Workspace(location).local_folder("cache"))
        workspace = open_workspace(location)
        workspace.refuse_mixing()
        home = workspace.local_folder("prefect")
        home.mkdir(parents=True, exist_ok=True)
        os.environ["PREFECT_HOME"] = str(home)
        with temporary_server(workspace):
            from firesift.flows.orchestration.prefect_flows import backfill, training

            first = summer.DAYS.first
            backfill(location, summer.REGION, first, LABELS_UNTIL, ["firms"])
            backfill(location, None, first, first + _WITH_CONTEXT)
            ListFetch(workspace.settings, BEFORE_TRAINING).run()
            cards = [training(location, recipe).card for recipe in recipes]
            (night,) = run_nights_now(workspace, [summer.REGION], summer.NIGHT)
    if isinstance(night, Exception):
        raise night
    return cards, night


def _use_only(settings: dict[str, str]) -> None:
    """Put the user's own settings and Prefect server out of this process's reach."""
    for name in [name for name in os.environ if name.upper().startswith((ENV_PREFIX, "PREFECT_"))]:
        del os.environ[name]
    os.environ.update({ENV_PREFIX + name.upper(): value for name, value in settings.items()})
