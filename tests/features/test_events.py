import pandas as pd
import pytest

from firesift.features.events import assign_events, describe_events
from tests.support import detections, moment


@pytest.mark.parametrize(
    ("second_half", "peak"),
    [
        ({"acq_time": 1106}, 400),
        ({"acq_time": 1117}, 400),
        ({"acq_time": 1245}, 200),
        ({"acq_time": 1106, "satellite": "Aqua"}, 200),
    ],
)
def test_peak_power_is_that_of_one_satellites_whole_overpass(second_half, peak):
    first_half = {"acq_date": "2025-08-13", "acq_time": 1105, "satellite": "N20", "frp": 100}
    rows = detections(
        *(first_half | {"latitude": north} for north in (38.5, 38.5034)),
        *(first_half | second_half | {"latitude": north} for north in (38.5068, 38.5102)),
    )
    unassigned = pd.Series(None, rows.index, "str")
    members = assign_events(rows.assign(usual=False, event=unassigned, born_as=unassigned))
    events, _ = describe_events(members, pd.Timestamp(moment("2025-08-14")))
    assert events["peak_frp"].tolist() == [peak]
