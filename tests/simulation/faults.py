"""Faults that a pager can have, to put back in and see the simulation fail."""

from unittest.mock import patch

import numpy as np

from firesift.alerts import current
from firesift.features.fires import status
from firesift.flows.night import tracking
from tests.simulation.world import HOUR


def _covered_if_touched(shapes, looks):
    return np.isin(np.arange(len(shapes)), looks["fire"])


def _any_sensor_will_do(shapes, sharpest, *rest, looks=status._looks):
    return looks(shapes, np.full(len(sharpest), np.inf), *rest)


FAULTS = {
    "modis_gives_all_clears": patch.object(status, "_looks", _any_sensor_will_do),
    "the_regions_edge_ends_a_fire": patch.object(status, "_are_covered", _covered_if_touched),
    "other_heat_is_no_heat": patch.object(status, "_last_heat", lambda *given: 0 * given[-1]),
    "late_rows_are_no_news": patch.multiple(
        current, NEWS_FOR=36 * HOUR, _FOLLOWED_NEWS_FOR=36 * HOUR
    ),
    "a_full_disk_hides_fires": patch.object(tracking, "has_fallen_behind", lambda night: False),
}
