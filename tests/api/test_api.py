import json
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
from tests.support import ROW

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


def test_own_text_and_digits_survive_the_command(download, firesift, tmp_path):
    rows = pd.read_csv(download)[:1]
    own = {"Zip Code": "1234", "(a)": "12E3", "Dose": 1.23456789e-12}
    (tmp_path / "in.json").write_text(json.dumps([rows.iloc[0].to_dict() | own]))
    assert firesift("score", tmp_path / "in.json", "--out", tmp_path / "out.json").status == 0
    (feature,) = json.loads((tmp_path / "out.json").read_text())["features"]
    assert own.items() <= feature["properties"].items()

    own = {"Survey": "1.10", "Checked": "TRUE", "Grid": "12E3"}
    rows.assign(**own).to_csv(download, index=False)
    assert firesift("score", download, "--out", tmp_path / "out.csv").status == 0
    assert pd.read_csv(tmp_path / "out.csv", dtype=str)[list(own)].iloc[0].to_dict() == own
    assert api.score(download)["Grid"].tolist() == ["12E3"]


def test_own_names_from_several_files_stay_apart(download, firesift, tmp_path):
    rows, paths = pd.read_csv(download), [tmp_path / "a.csv", tmp_path / "b.csv"]
    rows[:2].assign(Site="a").to_csv(paths[0], index=False)
    rows[2:3].assign(site="b").to_csv(paths[1], index=False)
    assert firesift("score", *paths, "--out", tmp_path / "out.gpkg").status == 0
    layer = gpd.read_file(tmp_path / "out.gpkg", layer=0).sort_values("Plot No")
    for table in (layer, api.score(paths)):
        assert table[["Site", "site_own"]].fillna("").sum(axis=1).tolist() == ["a", "a", "b"]


FORMS = {
    "categories": lambda rows: rows.astype("category"),
    "arrow": lambda rows: rows.convert_dtypes(dtype_backend="pyarrow"),
    "float32": lambda rows: rows.astype({"latitude": "float32", "frp": "float32"}),
    "upper case": lambda rows: rows.rename(columns=str.upper),
    "dates": lambda rows: rows.assign(acq_date=pd.to_datetime(rows["acq_date"], utc=True)),
    "in the index": lambda rows: rows.set_index(["acq_date", "satellite"]),
    "odd columns": lambda rows: rows.assign(blob=b"\xff").rename(columns={"code": 0}),
    "footprints": lambda rows: gpd.GeoDataFrame(
        rows.drop(columns=["latitude", "longitude"]),
        geometry=shapely.buffer(shapely.points(rows["longitude"], rows["latitude"]), 0.002),
    ),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_the_form_of_a_table_changes_no_answer(download, form):
    rows = pd.read_csv(download)[:30].drop(columns="class")
    given = form(rows)
    scored = api.score(given)
    pd.testing.assert_frame_equal(given, form(rows))
    pd.testing.assert_frame_equal(pd.DataFrame(scored[given.columns]), pd.DataFrame(given))
    columns = ["id", *ANSWERS]
    assert scored[columns].to_csv(index=False) == api.score(rows)[columns].to_csv(index=False)


def test_what_was_scored_from_a_path_can_be_grouped_into_fires(download):
    assert api.events(api.score(download)).equals(api.events(download))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: api.score([{"latitude": 38}]), "must be a DataFrame"),
        (lambda: api.events(first="1/2/2025"), "is no day"),
        (lambda: api.events(first="2025-02-01", last="2025-01-01"), "is after last"),
        (lambda: api.events(region=()), "region must be"),
        (lambda: api.events(region=[shapely.box(0, 0, 1, 1)]), "region must be"),
        (lambda: api.events(region=shapely.box(0, 0, 5e5, 4e6)), "not in degrees"),
        (lambda: api.train("forest"), "can't take 'forest'"),
        (lambda: api.train(max_rows=-1), "max_rows must be from 100"),
        (lambda: api.train(voting="majority"), "for an ensemble"),
    ],
)
def test_a_wrong_argument_gets_a_message(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_bad_row_stays_without_an_answer(download):
    rows = pd.read_csv(download)[:5]
    rows.loc[2, "latitude"] = 95
    rows.to_csv(download, index=False)
    for given, place in ((rows, "position 2"), (download, "line 4")):
        with pytest.warns(UserWarning, match=f"1 of 5 rows.*{place}: latitude"):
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


def test_a_region_can_cross_the_antimeridian():
    rows = pd.DataFrame([ROW | {"latitude": 67, "longitude": x} for x in (179.5, -179.5, 100)])
    past_180 = shapely.box(179, 66, 181, 68)
    projected = gpd.GeoSeries([past_180], crs=4326).to_crs(3832)
    for region in ((179, 66, -179, 68), shapely.box(179, 66, -179, 68), past_180, projected):
        fires = api.events(rows, region=region)
        assert sorted(fires["longitude"].round(1)) == [-179.5, 179.5]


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
    assert firesift("models", "promote", card.id).status == 0
    assert "raster_fuel_load" in card.inputs
    dataset = api.load_dataset(root, answers=True)
    east = np.floor(dataset["longitude"])
    np.testing.assert_array_equal(dataset["raster_fuel_load"], east.where(east.isin([126, 128])))
    tested = dataset[(dataset["split"] == "test") & ~dataset["disputed"]]
    assert len(tested) == card.figures["model"]["undisputed"].rows
    assert not tested["learnt"].any()
    assert dataset["learnt"][dataset["split"].isin(["train", "validation"])].all()
    new = api.score(rows[:50].assign(acq_date="2026-01-01"), model=card.id, workspace=root)
    has_value = np.floor(new["longitude"]).isin([126, 128])
    assert new["inputs"].str.contains("rasters").tolist() == has_value.tolist()

    assert (
        "has changed"
        not in firesift("score", "--from", "2020-01-01", "--out", tmp_path / "a.csv").err
    )
    with rasterio.open(path, "r+") as raster:
        raster.write(np.array([[128, -1, 126]], "int16"), 1)
    said = firesift("score", "--from", "2020-01-01", "--out", tmp_path / "a.csv").err
    assert f"The file of raster_fuel_load has changed since {card.id}" in said

    path.unlink()
    with pytest.raises(InputError, match="can't be read"):
        api.score(rows, workspace=root)
    configure(rasters="")
    with pytest.raises(InputError, match="reads raster_fuel_load"):
        api.score(rows, model=card.id, workspace=root)
    with pytest.raises(InputError, match="reads raster_fuel_load"):
        api.evaluate(card.id, workspace=root)
