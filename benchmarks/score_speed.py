"""Scoring against geopandas merely converting the same rows: a global day, and a million rows."""

import statistics
import sys
import tempfile
from pathlib import Path

import pandas as pd
from timing import FIRESIFT, global_day, measure

CONVERT = """
import sys, geopandas, pandas
rows = pandas.read_csv(sys.argv[1])
points = geopandas.points_from_xy(rows.longitude, rows.latitude)
geopandas.GeoDataFrame(rows, geometry=points, crs=4326).to_file(sys.argv[2])
"""


def compare(name: str, rows: pd.DataFrame, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        source, out = Path(temporary) / "rows.csv", Path(temporary) / "out.geojson"
        rows.to_csv(source, index=False)
        ratios = []
        for _ in range(repeats):
            ours = measure(FIRESIFT, "score", source, "--out", out, "--workspace", temporary)
            out.unlink()
            ratios.append(
                ours.seconds / measure(sys.executable, "-c", CONVERT, source, out).seconds
            )
            out.unlink()
    print(
        f"{name}: {len(rows):,} rows in {ours.seconds:.1f} s and {ours.mebibytes:.0f} MiB, "
        f"{statistics.median(ratios):.2f} times as long as converting"
    )


if __name__ == "__main__":
    day = global_day()
    compare("A global day", day, repeats=5)
    days = (day.assign(acq_date=f"2023-11-{n:02}") for n in range(1, 12))
    compare("That day on eleven dates", pd.concat(days), repeats=1)
    pairs = [
        (measure(FIRESIFT, "--help"), measure(sys.executable, "-c", "import typer"))
        for _ in range(9)
    ]
    ratio = statistics.median(ours.seconds / plain.seconds for ours, plain in pairs)
    print(f"--help takes {ratio:.2f} times as long as importing typer")
