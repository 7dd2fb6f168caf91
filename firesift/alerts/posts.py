"""News of fires as GeoJSON, for programs."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd
import shapely

from firesift.alerts.news import News

FIRES_PER_POST = 500


def features(news: Sequence[News]) -> list[dict[str, Any]]:
    rows = pd.DataFrame([each.fire.row for each in news]).drop(columns=["geometry", "abroad"])
    rows = rows.assign(
        news=[",".join(each.changes) for each in news],
        severity=[each.after.severity for each in news],
        told_at=[each.fire.state.at for each in news],
    )
    properties = json.loads(rows.to_json(orient="records", date_format="iso", date_unit="s"))
    return [
        {
            "type": "Feature",
            "id": each.fire.id,
            "geometry": json.loads(shapely.to_geojson(each.fire.row["geometry"])),
            "properties": own,
        }
        for each, own in zip(news, properties, strict=True)
    ]
