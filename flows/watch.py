"""One turn of the ten-minute watch: the new scans, and about once an hour the polar satellites."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial

from firesift.alerts.failures import failure_reported
from firesift.core.region import Region
from firesift.flows.scans.pull import pull_scans
from firesift.flows.tasks import Tasks
from firesift.storage.publication import RegionState
from firesift.storage.scans import ScanStore
from firesift.storage.stamps import stamp_of
from firesift.storage.workspace import Workspace

# Under an hour, so that a turn which starts a little early is not passed over.
_POLAR_EVERY = timedelta(minutes=55)


@dataclass
class Turn:
    as_of: datetime
    has_read_polar: bool = False
    warnings: list[str] = field(default_factory=list)
    errors: list[Exception] = field(default_factory=list)


def run_watch(
    workspace: Workspace, texts: Sequence[str], as_of: datetime | None, tasks: Tasks
) -> Turn:
    """Most turns find nothing new, so the night's code is loaded only when it is needed."""
    turn = Turn((as_of or datetime.now(UTC)).astimezone(UTC).replace(microsecond=0))
    states = _watched_lately(workspace, texts, turn.as_of)
    if states is None:
        from firesift.flows.night.driver import run_nights

        turn.has_read_polar = True
        for result in run_nights(workspace, texts, as_of, tasks, fetches_rest=False):
            if isinstance(result, Exception):
                turn.errors.append(result)
            else:
                turn.warnings += result.warnings
        return turn
    regions = [state.region() for state in states]
    with failure_reported(workspace, "watch", turn.as_of):
        for region in regions:
            failures = tasks.run("scans", partial(pull_scans, workspace, region, turn.as_of))
            turn.warnings += [f"Scans are missing: {each}" for each in failures]
        _tell(workspace, states, regions, turn, tasks)
    return turn


def _watched_lately(
    workspace: Workspace, texts: Sequence[str], now: datetime
) -> list[RegionState] | None:
    """The regions, if FIRMS has been asked about each of them within the hour."""
    by_text = {state.read("run").get("region"): state for state in RegionState.all(workspace)}
    states = [by_text[text] for text in texts if text in by_text]
    ages = [now - at for state in states if (at := state.last_run_at())]
    is_recent = len(ages) == len(texts) and all(timedelta(0) <= age < _POLAR_EVERY for age in ages)
    return states if is_recent else None


def _tell(
    workspace: Workspace, states: list[RegionState], regions: list[Region], turn: Turn, tasks: Tasks
) -> None:
    spots = ScanStore(workspace).spots().sort_values("id")
    raised = spots.dropna(subset="raised_at")
    # Heat that was seen once, and was not raised, is no news of any fire.
    spots = spots[spots["raised_at"].notna() | (spots["last_seen"] > spots["first_seen"])]
    stamps = {
        "told scans": stamp_of(len(spots), spots["last_seen"].astype("int64").sum()),
        "shown scans": stamp_of(raised["id"].tolist()),
    }
    stale = {
        name
        for state in states
        for name in stamps
        if not state.stamps().is_current(name, stamps[name])
    }
    if spots.empty or not stale:
        return
    from firesift.flows.night.driver import tell_of_scans
    from firesift.flows.night.night import Run

    run = Run(workspace, turn.as_of, tasks=tasks)
    nights, busy = tell_of_scans(run, regions, publishes="shown scans" in stale)
    turn.warnings += run.outcome.warnings
    for night in nights:
        if night.error:
            raise night.error
        # A target that is behind is tried again at the next turn.
        done = stamps if night.is_up_to_date else {"shown scans": stamps["shown scans"]}
        night.stamps.record(done)
    for error in busy:
        raise error
