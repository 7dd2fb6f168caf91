"""Plain scripts for firesift's jobs: python plain.py JOB [ARGUMENT...]

Each does the least that a user would accept, with the usual library. None checks its input, or
classifies a detection unless it says so. Each imports only what it needs, as a script would.
"""

import sys
from pathlib import Path

PIXEL = ["brightness", "bright_t31", "frp", "scan", "track", "confidence"]


def start():
    import typer  # noqa: F401


def store(source, out):
    import pandas as pd

    pd.read_csv(source).drop_duplicates().to_parquet(out)


def points(source):
    import geopandas as gpd
    import pandas as pd

    rows = pd.read_csv(source)
    shapes = gpd.points_from_xy(rows["longitude"], rows["latitude"])
    return gpd.GeoDataFrame(rows, geometry=shapes, crs=4326)


def convert(source, out):
    Path(out).unlink(missing_ok=True)
    points(source).to_file(out)


def fires(source):
    """Pixels that are within 2 km and three days of each other, joined into outlines."""
    import numpy as np
    import pandas as pd
    from sklearn.cluster import DBSCAN

    rows = points(source).to_crs(6933)
    day = pd.to_datetime(rows["acq_date"]).to_numpy("datetime64[D]").astype(float)
    place = np.column_stack([rows.geometry.x / 2000, rows.geometry.y / 2000, day / 3])
    rows["fire"] = DBSCAN(eps=1, min_samples=1, metric="chebyshev").fit_predict(place)
    rows["geometry"] = rows.buffer(rows["scan"].to_numpy() * 500, cap_style="square")
    return rows.dissolve("fire", {"acq_date": "min", "frp": "sum"})


def outline(source, out):
    fires(source).to_crs(4326).to_parquet(out)


def outline_and_convert(source, out):
    convert(source, out)
    outline(source, Path(out).with_suffix(".parquet"))


def totals(source, out):
    found = fires(source)
    (found.area / 1e6).groupby(found["acq_date"].str[:7]).agg(["size", "sum"]).to_csv(out)


def query(workspace, sql):
    import duckdb

    duckdb.execute(sql.format(stored=f"'{workspace}/detections/*/*.parquet'")).fetchall()


def count(workspace):
    import pandas as pd

    rows = pd.read_parquet(f"{workspace}/detections", columns=["satellite", "acquired_at"])
    print(rows.groupby("satellite")["acquired_at"].agg(["size", "max"]))


def read(path):
    import geopandas as gpd

    gpd.read_parquet(path)


def hot_cells(source, out):
    import pandas as pd

    rows = pd.read_csv(source)
    cell = [rows["longitude"] // 0.005, rows["latitude"] // 0.005, rows["acq_date"].str[:4]]
    days = rows.groupby(cell)["acq_date"].nunique()
    days[days > 4].to_csv(out)


def fit(source, out):
    """Boosted trees on FIRMS's own columns."""
    import lightgbm
    import pandas as pd

    rows = pd.read_csv(source)
    early = rows[: len(rows) * 85 // 100]
    options = {"objective": "binary", "num_threads": 1, "verbose": -1}
    lightgbm.train(options, lightgbm.Dataset(early[PIXEL], early["type"] == 0), 150).save_model(out)


def judge(source, model, plot=None):
    import lightgbm
    import pandas as pd
    from sklearn import metrics

    rows = pd.read_csv(source)
    late = rows[len(rows) * 85 // 100 :]
    p_fire = lightgbm.Booster(model_file=model).predict(late[PIXEL], num_threads=1)
    print(metrics.classification_report(late["type"] == 0, p_fire > 0.5, zero_division=0))
    if plot:
        metrics.RocCurveDisplay.from_predictions(late["type"] == 0, p_fire).figure_.savefig(plot)


def cards(workspace):
    import pandas as pd

    print(pd.DataFrame(pd.read_json(p, typ="series") for p in Path(workspace).glob("**/card.json")))


def notify(url):
    import apprise

    apprise.Apprise(url).notify("A test")


def weather(url, source, out):
    """The four weeks up to each day of each 0.1° cell, fifty to a request."""
    import pandas as pd
    import requests

    rows = pd.read_csv(source, parse_dates=["acq_date"]).round({"longitude": 1, "latitude": 1})
    days = rows.groupby(["longitude", "latitude"], as_index=False)["acq_date"].agg(["min", "max"])
    days = days.assign(start_date=days["min"] - pd.Timedelta(days=28), end_date=days["max"])
    tables = []
    for start in range(0, len(days), 50):
        asked = days[start : start + 50].drop(columns=["min", "max"]).astype(str)
        options = {name: ",".join(values) for name, values in asked.items()}
        options["hourly"] = "temperature_2m,precipitation,wind_speed_10m"
        replies = requests.get(url, options, timeout=60).json()
        for reply in replies if isinstance(replies, list) else [replies]:
            hours = pd.DataFrame(reply["hourly"])
            tables.append(hours.groupby(hours.pop("time").str[:10]).max())
    pd.concat(tables).to_parquet(out)


def scar(before, after, out):
    import geopandas as gpd
    import rasterio
    from rasterio.features import shapes

    with rasterio.open(before) as one, rasterio.open(after) as other:
        burnt = one.read(1).astype(float) - other.read(1) > 1000
        found = shapes(burnt.astype("uint8"), burnt, transform=one.transform)
        features = [{"geometry": shape, "properties": {}} for shape, _ in found]
        gpd.GeoDataFrame.from_features(features, one.crs).to_crs(4326).to_parquet(out)


def index(source, out):
    import pandas as pd
    import xarray as xr
    from xclim.compute.fire import fire_weather_ufunc

    rows = pd.read_csv(source, parse_dates=["date"]).rename(columns={"date": "time"})
    days = rows.set_index(["station", "time"]).to_xarray()
    latitude = xr.full_like(days["station"], 38, float)
    codes = fire_weather_ufunc(
        tas=days["temp"], hurs=days["rh"], sfcWind=days["wind"], pr=days["rain"], lat=latitude
    )
    xr.Dataset(codes).to_dataframe().to_csv(out)


def fit_danger(source, out):
    import joblib
    import pandas as pd
    from sklearn.model_selection import cross_val_score
    from sklearn.tree import DecisionTreeClassifier

    rows, tree = pd.read_csv(source), DecisionTreeClassifier(max_depth=6)
    table = rows[["temp", "rh", "wind", "rain"]]
    print(cross_val_score(tree, table, rows["fire"]))
    joblib.dump(tree.fit(table, rows["fire"]), out)


def predict_danger(source, model, out):
    import joblib
    import pandas as pd

    rows, tree = pd.read_csv(source), joblib.load(model)
    rows.assign(p=tree.predict_proba(rows[tree.feature_names_in_])[:, 1]).to_csv(out)


def tiles(workspace, with_torch=None):
    if with_torch:
        import torch  # noqa: F401
    import rasterio

    for path in Path(workspace).glob("tiles/*/*.tif"):
        with rasterio.open(path) as tile:
            tile.read(1)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
