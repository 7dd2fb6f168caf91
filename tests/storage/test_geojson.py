import json

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from firesift.storage.geojson import feature_blocks

VALUES = st.tuples(st.none() | st.text(), st.none() | st.integers(-999, 999), st.booleans())


@given(st.lists(VALUES, min_size=1, max_size=5))
def test_any_value_reads_back_as_it_was(values):
    types = {"text": "str", "count": "Int64", "flag": "bool"}
    properties = pd.DataFrame(values, columns=list(types), dtype=object).astype(types)
    rows = pd.DataFrame({"id": "a", "longitude": float("nan"), "latitude": 1.5}, properties.index)
    (block,) = feature_blocks(rows, properties)
    features = json.loads(b"[" + bytes(block) + b"]")
    assert [tuple(feature["properties"].values()) for feature in features] == values
    assert {feature["geometry"] for feature in features} == {None}
