import pandas as pd
import pytest

from firesift.demo.geostationary import EumetviewStandIn, NoaaStandIn
from firesift.flows.tasks import Tasks
from firesift.flows.watch import run_watch
from firesift.storage.workspace import Workspace
from tests.alerts.conftest import REGION, desk, publishing  # noqa: F401
from tests.support import moment


def scans(first, powers, longitude=24.3, latitude=41.45, satellite="Met12", step=10):
    """One pixel in each scan from that time of 2025 on."""
    times = pd.date_range(moment(f"2025-{first}"), periods=len(powers), freq=f"{step}min")
    place = {"longitude": longitude, "latitude": latitude, "satellite": satellite}
    return pd.DataFrame({"acquired_at": times, "frp": powers, **place}).astype({"frp": float})


@pytest.fixture(scope="session")
def goes(data):
    rows = pd.read_parquet(next(data.glob("geostationary/usa/goes*")))
    return rows.rename(columns={"scan_start": "acquired_at"})


@pytest.fixture
def watch(desk, configure):  # noqa: F811
    """The desk, with the stand-ins `eumetview` and `noaa`, and `turn` for a turn of the watch."""

    def turn(at, region=REGION):
        now = moment(f"2025-{at}") if isinstance(at, str) else at
        desk.now = desk.firms.now = desk.eumetview.now = desk.noaa.now = now
        desk.requests.clear()
        desk.result = run_watch(Workspace(desk.root), [region], now, Tasks())
        assert desk.result.errors == []
        return desk.received()

    with EumetviewStandIn() as desk.eumetview, NoaaStandIn() as desk.noaa:
        addresses = desk.eumetview.settings() | desk.noaa.settings()
        configure(addresses, geostationary="auto", threat_megawatts=100)
        desk.turn = turn
        yield desk
