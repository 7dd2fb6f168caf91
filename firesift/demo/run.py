"""Run the real flows against stand-ins that serve a simulated summer."""

import os
from datetime import timedelta

from firesift.core.settings import ENV_PREFIX
from firesift.demo import summer
from firesift.demo.firms import FirmsStandIn
from firesift.flows.night import Night
from firesift.flows.prefect_setup import prefect_session
from firesift.storage.workspace import Workspace


def run_demo(location: str) -> Night:
    labels_until = summer.NIGHT.date() - timedelta(days=90)
    with FirmsStandIn(summer.simulate(), summer.NIGHT, labels_until) as firms:
        _use_only(
            firms.settings(with_key=True)
            | {"simulated": "true", "history_days": str(len(summer.DAYS) - 1)}
        )
        Workspace(location).refuse_mixing()
        with prefect_session():
            from firesift.flows.orchestration import nightly

            return nightly(location, summer.REGION, summer.NIGHT)


def _use_only(settings: dict[str, str]) -> None:
    """Put the user's own settings and Prefect server out of this process's reach."""
    for name in [name for name in os.environ if name.upper().startswith((ENV_PREFIX, "PREFECT_"))]:
        del os.environ[name]
    os.environ.update({ENV_PREFIX + name.upper(): value for name, value in settings.items()})
    os.environ["no_proxy"] = "127.0.0.1"
