"""The stages of a night, in order.

Each reads the stores before it and writes its own. One whose sources have not changed does nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass

from firesift.flows.night import alerting, fetching, publishing, tidy
from firesift.flows.night.night import Night


@dataclass(frozen=True)
class Stage:
    name: str
    run: Callable[[Night], None]
    # A replay leaves out whatever would tell people, or change what is live.
    in_replays: bool = True


# All that an alert needs from outside.
FETCH_RECENT = [
    Stage("pull", fetching.pull_recent),
    Stage("inputs", fetching.fetch_inputs_briefly),
]
# From the stored detections to the alerts and the layers. It uses no data service.
UPDATE = [
    Stage("corrections", alerting.log_corrections, in_replays=False),
    Stage("score", alerting.score),
    Stage("track", alerting.track),
    Stage("decide", alerting.decide_what_to_say, in_replays=False),
    Stage("alert", alerting.deliver, in_replays=False),
    Stage("freshness", fetching.require_recent),
    Stage("sites", publishing.update_sites, in_replays=False),
    Stage("publish", publishing.publish),
]
# All that can be slow. `UPDATE` follows it again.
FETCH_REST = [
    Stage("lists", fetching.fetch_lists),
    Stage("history", fetching.pull_history),
    Stage("summaries", fetching.summarise_history),
    Stage("danger", fetching.rate_danger),
    Stage("context", fetching.fetch_context),
]
FINISH = [
    Stage("season", publishing.update_gis, in_replays=False),
    Stage("tidy", tidy.tidy_once_a_day, in_replays=False),
]
