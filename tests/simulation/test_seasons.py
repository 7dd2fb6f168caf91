"""A few simulated seasons. `scripts/simulate_seasons.py` plays more."""

import pytest

from tests.simulation.faults import FAULTS
from tests.simulation.stage import play

# For each fault, a season in which it matters, and the rule that it then breaks.
SHOWN_BY = {
    "modis_gives_all_clears": (10, 3),
    "the_regions_edge_ends_a_fire": (1, 3),
    "other_heat_is_no_heat": (0, 3),
    "late_rows_are_no_news": (0, 1),
    "a_full_disk_hides_fires": (0, 1),
}


@pytest.mark.parametrize("seed", [0, 1, 3, 21, 57, 1049])
def test_every_recipient_has_the_truth_after_every_run(seed, tmp_path):
    violations, checked = play(seed, tmp_path)
    assert violations == []
    assert checked["said burning"] > 0


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_is_put_back_is_found(fault, tmp_path):
    seed, rule = SHOWN_BY[fault]
    with FAULTS[fault]:
        violations, _ = play(seed, tmp_path)
    assert any(f"rule {rule}" in each for each in violations)
