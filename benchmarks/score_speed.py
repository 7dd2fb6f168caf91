"""Scoring against geopandas merely converting the same rows: a global day, and a million rows."""

import statistics
import sys
import tempfile
from pathlib import Path

import pandas as pd
from timing import FIRESIFT, Cost, global_day, measure

CONVERT = """
import sys, geopandas, pandas
rows = pandas.read_csv(sys.argv[1])
points = geopandas.points_from_xy(rows.longitude, rows.latitude)
geopandas.GeoDataFrame(rows, geometry=points, crs=4326).to_file(sys.argv[2])
"""
# What `score` can't avoid: its start, its reader and its writer, with one answer for every row.
READ_AND_WRITE = """
import gc, os, pathlib, sys
gc.disable()
os.environ.update(OPENBLAS_NUM_THREADS="1", ARROW_DEFAULT_MEMORY_POOL="system")
import firesift.cli.main
from firesift.flows.detections.ingest import read_files
from firesift.storage.layers import PROPERTIES, LayerFormat, write_layer
gc.freeze()
rows = read_files([pathlib.Path(sys.argv[1])]).rows
words = {name: "vegetation_fire" for name in PROPERTIES if name not in rows}
rows = rows.assign(**words | {"p_fire": 0.9876, "review": False})
write_layer(pathlib.Path(sys.argv[2]), rows, LayerFormat("detections", "", PROPERTIES))
"""


def compare(name: str, rows: pd.DataFrame, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        source, out = Path(temporary) / "rows.csv", Path(temporary) / "out.geojson"
        rows.to_csv(source, index=False)

        def timed(*command: object) -> Cost:
            out.unlink(missing_ok=True)
            return measure(*command)

        ratios, floors = [], []
        for _ in range(repeats):
            ours = timed(FIRESIFT, "score", source, "--out", out, "--workspace", temporary)
            floor = timed(sys.executable, "-c", READ_AND_WRITE, source, out)
            converting = timed(sys.executable, "-c", CONVERT, source, out)
            ratios.append(ours.seconds / converting.seconds)
            floors.append(floor.seconds / converting.seconds)
    print(
        f"{name}: {len(rows):,} rows in {ours}, {statistics.median(ratios):.2f} times as long as "
        f"converting. Reading and writing alone take {statistics.median(floors):.2f} times."
    )


if __name__ == "__main__":
    day = global_day()
    compare("A global day", day, repeats=9)
    days = (day.assign(acq_date=f"2023-11-{n:02}") for n in range(1, 12))
    compare("That day on eleven dates", pd.concat(days), repeats=1)
    pairs = [
        (measure(FIRESIFT, "--help"), measure(sys.executable, "-c", "import typer"))
        for _ in range(9)
    ]
    ratio = statistics.median(ours.seconds / plain.seconds for ours, plain in pairs)
    print(f"--help takes {ratio:.2f} times as long as importing typer")
