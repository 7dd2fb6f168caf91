"""The stages of a night, in order.

Each reads the stores before it and writes its own. One whose sources have not changed does nothing.
No stage's failure stops another, except that old layers stay if new ones would be wrong.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name

from firesift.flows.night import alerting, conditions, fetching, tracking
from firesift.flows.night.night import Night


@dataclass(frozen=True)
class Stage:
    name: str
    run: Callable[[Night], None]
    # A replay leaves out whatever would tell people, or change what is live.
    in_replays: bool = True


@dataclass(frozen=True)
class JointStage:
    """It runs once for all the regions, and never in a replay."""

    name: str
    run: Callable[[Sequence[Night]], None]


def _late(name: str) -> Callable[[Night], None]:
    """Loaded as it runs, so that a library which can't be imported stops this stage alone."""
    return lambda night: resolve_name(f"{__package__}.{name}")(night)


# All that an alert needs from outside, as far as it comes quickly.
FETCH_RECENT = [
    Stage("pull", fetching.pull_quickly),
    Stage("inputs", fetching.fetch_inputs_briefly),
]
TELL = [
    JointStage("decide", alerting.decide_what_to_say),
    JointStage("alert", alerting.send_alerts),
]
# From the stored detections to the alerts.
ALERT: list[Stage | JointStage] = [
    Stage("corrections", tracking.log_corrections, in_replays=False),
    Stage("score", tracking.score),
    Stage("track", tracking.track),
    Stage("rescue", tracking.track_in_memory, in_replays=False),
    JointStage("conditions", conditions.fetch_conditions),
    *TELL,
]
# Only if the quick pull left something. `ALERT` follows it again.
FETCH_MISSED = [Stage("pull", fetching.pull_patiently)]
# After the polar alerts, which it must not delay. `TELL` follows it if it brought anything.
FETCH_SCANS = [Stage("scans", fetching.fetch_scans, in_replays=False)]
CHECK = [
    Stage("freshness", fetching.require_recent),
    Stage("watch", fetching.require_watch, in_replays=False),
]
# If one of these has failed, nothing is published, and the night ends.
NEEDED_FOR_LAYERS = {"pull", "score", "track", "freshness"}
PUBLISH = [
    Stage("sites", _late("publishing:update_sites"), in_replays=False),
    Stage("publish", _late("publishing:publish")),
]
# All that can be slow. `ALERT` and `PUBLISH` follow it again.
FETCH_REST = [
    Stage("lists", fetching.fetch_lists),
    Stage("history", fetching.pull_history),
    Stage("summaries", fetching.summarise_history),
    Stage("danger", fetching.rate_danger),
    Stage("context", fetching.fetch_context),
    Stage("scars", fetching.fetch_scars, in_replays=False),
]
FINISH = [
    Stage("season", _late("publishing:update_gis"), in_replays=False),
    Stage("tidy", _late("tidy:tidy_once_a_day"), in_replays=False),
]
