"""pygeoapi's writer of CSV. Its own leaves a name such as `=cmd` as a formula."""

import io
from typing import Any

import pandas as pd
import shapely
from pygeoapi.formatter.csv_ import CSVFormatter

from firesift.storage.exports import write_csv


class SafeCsvFormatter(CSVFormatter):  # type: ignore[misc]
    def write(self, options: dict[str, Any], data: dict[str, Any]) -> bytes:
        file = io.BytesIO()
        if data["features"]:
            write_csv(file, [pd.DataFrame(map(_row, data["features"])).convert_dtypes()])
        return file.getvalue()


def _row(feature: dict[str, Any]) -> dict[str, Any]:
    """With the columns that pygeoapi gives a geometry: `x` and `y`, or `wkt`."""
    geometry, properties = feature["geometry"], dict(feature["properties"])
    if geometry is None:
        return properties
    if geometry["type"] == "Point":
        return {"x": geometry["coordinates"][0], "y": geometry["coordinates"][1]} | properties
    return properties | {"wkt": shapely.geometry.shape(geometry).wkt}
