import subprocess
import sys

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from affine import Affine

from firesift import api
from firesift.core.errors import InputError

ANSWERS = ["class", "p_fire", "review", "reason", "inputs", "land_cover", "event_id", "site_id"]


@pytest.fixture
def download(data, tmp_path):
    """Real detections, shuffled, with a copy of one and with columns of the user's own."""
    rows = pd.read_csv(data / "firms/nrt/aegean_2025-08_2026-08.csv", nrows=400)
    rows = pd.concat([rows, rows[:1]]).sample(frac=1, random_state=0)
    own = {"Plot No": range(len(rows)), "code": "007", "class": "mine", "fid": 1.5}
    rows.assign(**own).to_csv(tmp_path / "download.csv", index=False)
    return tmp_path / "download.csv"


def test_each_row_gets_the_commands_answer(download, firesift, tmp_path):
    rows = pd.read_csv(download).set_axis(["same"] * 401)
    scored = api.score(rows, workspace=tmp_path / "workspace")
    assert not (tmp_path / "workspace").exists()
    kept = pd.DataFrame(scored.iloc[:, : rows.shape[1]])
    pd.testing.assert_frame_equal(kept, rows.rename(columns={"class": "class_own"}))
    assert scored.geometry.x.tolist() == pytest.approx(rows["longitude"].tolist())

    assert firesift("score", download, "--out", tmp_path / "out.parquet").status == 0
    command = gpd.read_parquet(tmp_path / "out.parquet").set_index("id").loc[scored["id"]]
    points = gpd.GeoDataFrame(
        rows.drop(columns=["latitude", "longitude"]), geometry=scored.geometry
    )
    for answers in (scored, api.score(download), api.score(points.to_crs(3035))):
        assert answers["Plot No"].tolist() == list(range(401))
        assert answers[ANSWERS].to_csv(index=False) == command[ANSWERS].to_csv(index=False)
    assert command["class"].nunique() > 1


@pytest.mark.parametrize("suffix", ["geojson", "gpkg", "csv"])
def test_the_command_keeps_own_columns(download, firesift, tmp_path, suffix):
    assert firesift("score", download, "--out", tmp_path / f"out.{suffix}").status == 0
    layer = gpd.read_file(tmp_path / f"out.{suffix}", layer=0)
    assert layer[["code", "class_own"]].drop_duplicates().to_numpy().tolist() == [["007", "mine"]]
    assert (layer["fid_own"].astype(float) == 1.5).all()
    given = pd.read_csv(download).loc[layer["Plot No"].astype(int)]
    assert layer["frp"].astype(float).tolist() == given["frp"].tolist()


def test_a_bad_row_stays_without_an_answer(download):
    rows = pd.read_csv(download)[:5]
    rows.loc[2, "latitude"] = 95
    rows.to_csv(download, index=False)
    for given in (rows, download):
        with pytest.warns(UserWarning, match="1 of 5 rows.*latitude"):
            scored = api.score(given)
        assert scored["Plot No"].tolist() == [0, 1, 2, 3, 4]
        assert scored["class"].isna().tolist() == [False, False, True, False, False]
    assert api.score(rows[:0]).empty


def test_scoring_loads_neither_prefect_nor_pytorch(download, tmp_path):
    code = "import sys, firesift.api as a; a.score('download.csv'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert not {"prefect", "torch"} & set(loaded.split())
    assert list(tmp_path.iterdir()) == [download]


def test_regions_are_tuples_or_shapes(download, firesift, workspace):
    firesift("ingest", download)
    box = (19, 34, 24, 42)
    shapes = gpd.GeoSeries([shapely.box(*box)], crs=4326).to_crs(3857)
    fires = api.events(download, region=box)
    assert 0 < len(fires) < len(api.events(download))
    assert api.events(region=shapes, workspace=workspace.root)["id"].equals(fires["id"])
    rows = api.load_dataset(workspace.root, shapely.box(*box), answers=True)
    assert rows["longitude"].max() <= 24
    assert set(rows["event_id"].dropna()) == set(fires["id"])
    assert rows["split"].isna().all()
    with pytest.raises(InputError, match="polygon"):
        api.events(download, region=shapely.Point(22, 38))


def test_a_raster_is_learnt_from_and_read_for_new_rows(data, configure, firesift, tmp_path):
    rows = pd.read_csv(data / "firms/labelled/SouthKorea_fire_archive_SV-C2_601039.csv")
    rows = rows.sample(800, random_state=0)
    rows.to_csv(tmp_path / "labelled.csv", index=False)
    firesift("ingest", tmp_path / "labelled.csv")
    # In Web Mercator, with a pixel for each degree of longitude from 126°E.
    degree = 111_319.490793
    grid = {"crs": "EPSG:3857", "transform": Affine(degree, 0, 126 * degree, 0, -9e6, 9e6)}
    path = tmp_path / "Fuel load.tif"
    with rasterio.open(path, "w", "GTiff", 3, 1, 1, dtype="int16", nodata=-1, **grid) as raster:
        raster.write(np.array([[126, -1, 128]], "int16"), 1)
    root = configure(rasters=path).root

    card = api.train(workspace=root).card
    assert "raster_fuel_load" in card.inputs
    dataset = api.load_dataset(root, answers=True)
    east = np.floor(dataset["longitude"])
    np.testing.assert_array_equal(dataset["raster_fuel_load"], east.where(east.isin([126, 128])))
    tested = dataset[(dataset["split"] == "test") & ~dataset["disputed"]]
    assert len(tested) == card.figures["model"]["undisputed"].rows
    new = api.score(rows[:50].assign(acq_date="2026-01-01"), model=card.id, workspace=root)
    has_value = np.floor(new["longitude"]).isin([126, 128])
    assert new["inputs"].str.contains("rasters").tolist() == has_value.tolist()

    path.unlink()
    with pytest.raises(InputError, match="can't be read"):
        api.score(rows, workspace=root)
    configure(rasters="")
    with pytest.raises(InputError, match="reads raster_fuel_load"):
        api.score(rows, model=card.id, workspace=root)
    with pytest.raises(InputError, match="reads raster_fuel_load"):
        api.evaluate(card.id, workspace=root)
