import subprocess
import threading

import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine

from firesift.connectors.services import earth_engine
from firesift.core.errors import TransientError
from firesift.demo.rasters import TOKEN, geotiff
from firesift.demo.server import Response
from firesift.features.sea import is_open_sea
from firesift.storage.workspace import Workspace
from tests.earth_engine import EarthEngineTransport
from tests.support import at_places, backfill, daily, detections, program, snapshot, store

VALUES = ["elevation", "slope", "aspect"]
SECOND = 1 / 3600


def terrain_of(workspace, rows):
    store(workspace, rows)
    done, filled = backfill(workspace, "terrain")
    return done, filled.loc[rows["id"]]


def gdaldem(source, folder, latitude, points):
    """GDAL's answer, on a copy whose pixels are given their true size at this latitude."""
    with rasterio.open(source) as file:
        rows, columns = np.array(rasterio.transform.rowcol(file.transform, *points))
        window = (rows.min() - 1, rows.max() + 2), (columns.min() - 1, columns.max() + 2)
        pixels, step, nodata = file.read(1, window=window), file.transform.a * 111_120, file.nodata
    metres = Affine.scale(step * np.cos(np.radians(latitude)), -step)
    (folder / "dem.tif").write_bytes(geotiff(pixels, 3857, metres, nodata=nodata))
    at = rows - rows.min() + 1, columns - columns.min() + 1
    found = {"elevation": np.where(pixels[at] == nodata, np.nan, pixels[at])}
    for name in VALUES[1:]:
        words = [program("gdaldem"), name, "-q", "-alg", "ZevenbergenThorne", "dem.tif", "out.tif"]
        subprocess.run(words, cwd=folder, check=True)
        with rasterio.open(folder / "out.tif") as file:
            found[name] = file.read(1, masked=True).filled(np.nan)[at]
    # gdaldem's aspect takes pixels to be square, so its east-west part is corrected here.
    facing = np.radians(found["aspect"])
    found["aspect"] = np.degrees(
        np.arctan2(np.sin(facing) / np.cos(np.radians(latitude)), np.cos(facing))
    )
    return pd.DataFrame(found)


def assert_agrees(ours, theirs):
    known = theirs["slope"].notna().to_numpy()
    np.testing.assert_allclose(ours["elevation"], theirs["elevation"], atol=0.001)
    np.testing.assert_allclose(ours["slope"][known], theirs["slope"][known], atol=0.05)
    turn = (ours["aspect"].to_numpy() - theirs["aspect"] + 180) % 360 - 180
    assert not (turn.abs() > 0.1).any()
    assert (ours["aspect"].isna().to_numpy() == theirs["aspect"].isna())[known].all()


def test_the_aegean_detections_agree_with_gdaldem(data, aegean, configure, tmp_path):
    folder = data / "terrain/srtm3"
    done, rows = terrain_of(configure(terrain_source=folder), aegean)
    assert not done.failures
    assert set(rows["terrain_status"][rows["longitude"] > 26.01]) == {"no_tile"}
    tiles = [f"/vsizip/{path}/{path.stem}" for path in folder.glob("*.zip")]
    subprocess.run([program("gdalbuildvrt"), "-q", tmp_path / "all.vrt", *tiles], check=True)
    rows = rows[
        rows["terrain_status"].isin(["land", "void"]) & rows["latitude"].between(37.01, 41.99)
    ]
    # A point exactly between two pixels may go to either.
    rows = rows[((rows[["longitude", "latitude"]] * 1200 % 1 - 0.5).abs() > 1e-4).all(axis=1)]
    assert len(rows) > 9000
    for _, band in rows.groupby(rows["latitude"] // 0.2):
        points = band["longitude"], band["latitude"]
        middle = band["latitude"].iloc[0] // 0.2 * 0.2 + 0.1
        assert_agrees(band, gdaldem(tmp_path / "all.vrt", tmp_path, middle, points))


def test_a_seam_agrees_with_the_merged_file(data, configure, tmp_path):
    for tile in (data / "terrain/glo30").glob("*tile*"):
        with rasterio.open(tile) as file:  # cut back to the whole degree, as real tiles are
            west, north = file.transform @ (0, 0)
            pixels = file.read(1)[
                : 190 if north > 34.01 else None, : 190 if west < -118.01 else None
            ]
            (tmp_path / tile.name).write_bytes(geotiff(pixels, file.crs, file.transform))
    steps = np.arange(-6, 7) * 0.00011
    rows = at_places((round(-118 + x, 5), round(34 + y, 5)) for x in steps for y in steps)
    _, ours = terrain_of(configure(terrain_source=tmp_path), rows)
    merged = data / "terrain/glo30/los_angeles_dem_geoid.tif"
    assert ours["slope"].notna().all()
    assert_agrees(ours, gdaldem(merged, tmp_path, 34, (ours["longitude"], ours["latitude"])))


def patch(west, north, pixels):
    grid = Affine(SECOND, 0, west - SECOND / 2, 0, -SECOND, north + SECOND / 2)
    return geotiff(pixels.astype(np.int16), 4326, grid, nodata=-32768)


def test_every_back_end_gives_the_same_answer(rasters, configure, tmp_path, monkeypatch):
    relief = np.random.default_rng(0).integers(100, 160, (40, 73))
    relief[10, 10] = -32768
    halves = {
        "n39e021": patch(21.99, 39.5, relief[:, :37]),
        "n39e022": patch(22, 39.5, relief[:, 36:]),
    }
    for name, content in halves.items():
        rasters.content[f"/nasadem/NASADEM_HGT_{name}.tif"] = content
        (tmp_path / f"{name}.tif").write_bytes(content)
    EarthEngineTransport(
        {("NASA/NASADEM_HGT/001", "elevation"): list(tmp_path.glob("*.tif"))}
    ).install(monkeypatch)
    rows = at_places(
        (round(21.99 + n * SECOND, 5), round(39.5 - 10 * SECOND, 5)) for n in range(5, 60)
    )
    answers = []
    for number, source in enumerate(("stac", "earth-engine", tmp_path)):
        settings = configure(terrain_source=source, earth_engine_project="p").settings
        answers.append(terrain_of(Workspace(tmp_path / f".{number}", settings), rows)[1])
    for other in answers[1:]:
        pd.testing.assert_frame_equal(
            answers[0][[*VALUES, "terrain_status"]], other[[*VALUES, "terrain_status"]]
        )
    assert answers[0]["terrain_status"].value_counts().to_dict() == {"land": 54, "void": 1}
    assert answers[0]["slope"].isna().sum() == 3


def test_slope_is_in_metres_at_60_north_where_glo30_takes_over(rasters, configure):
    name = "Copernicus_DSM_COG_10_N60_00_E011_00_DEM"
    rasters.content[f"/glo30/{name}/{name}.tif"] = patch(
        11, 60.01, np.tile(np.arange(36) * 3, (36, 1))
    )
    row = terrain_of(configure(), at_places([(11.005, 60.005)]))[1].iloc[0]
    assert row["slope"] == pytest.approx(11, abs=0.05)
    assert (row["aspect"], row["terrain_source"]) == (270, "glo30")


@pytest.mark.parametrize("status", [403, 503])
def test_sea_is_marked_and_a_failed_download_is_a_gap(rasters, configure, status, caplog):
    rasters.content["/nasadem/NASADEM_HGT_n39e022.tif"] = patch(22.1, 39.5, np.full((9, 9), 80))
    rasters.tamper = lambda r, good: Response(b"no", status) if ".tif" in r.path else good
    rows, workspace = at_places([(3.2, 56.5), (22.101, 39.499)]), configure()
    assert is_open_sea(rows["longitude"].to_numpy(), rows["latitude"].to_numpy())[0]
    done, found = terrain_of(workspace, rows)
    assert found["terrain_status"].fillna("gap").tolist() == ["sea", "gap"]
    assert f"HTTP {status}" in done.failures[0]
    assert TOKEN not in done.failures[0] + caplog.text
    rasters.tamper = lambda _, good: good
    assert terrain_of(workspace, rows)[1]["elevation"].tolist() == [0, 80]
    assert TOKEN.encode() not in b"".join(snapshot(workspace.root).values())


def test_a_folder_without_tiles_is_named(configure, tmp_path):
    done, _ = terrain_of(configure(terrain_source=tmp_path / "nowhere"), at_places([(22.1, 39.5)]))
    assert "nowhere" in done.failures[0]


def test_one_bad_file_holds_up_no_older_month(configure, tmp_path):
    (tmp_path / "N38E023.hgt").write_bytes(b"junk")
    (tmp_path / "n35e020_dem.tif").write_bytes(patch(22.1, 39.5, np.full((9, 9), 80)))
    monthly = daily("2025-12-15", 8, step=30, longitude=23.3, latitude=38.3)
    done, rows = terrain_of(
        configure(terrain_source=tmp_path), detections(*monthly, {"acq_date": "2024-01-01"})
    )
    assert (len(done.failures), rows["elevation"].iloc[-1]) == (8, 80)


def test_a_busy_token_service_meets_one_layer_of_retries(rasters, configure):
    rasters.tamper = lambda *_: Response(b"Rate limit is exceeded.", 429)
    workspace = configure(attempts=3, planetary_token_url=f"{rasters.url}/token/busy")
    done, _ = terrain_of(workspace, at_places([(22.1, 39.5)]))
    assert ("HTTP 429" in done.failures[0], len(rasters.requests)) == (True, 3)


@pytest.mark.parametrize("silent", [True, False])
def test_signing_in_to_earth_engine_keeps_to_the_limits(configure, monkeypatch, silent):
    tries, over = [], threading.Event()

    def request(*_, **__):
        tries.append(over.wait(20 * silent))
        raise ConnectionError("refused")

    (transport := EarthEngineTransport({})).install(monkeypatch)
    transport.request = request
    limits = {"attempts": 1, "timeout_seconds": 0.3 if silent else 20}
    with pytest.raises(TransientError, match="no answer in time" if silent else "refused"):
        earth_engine.terrain_tiles(configure(limits, earth_engine_project="p").settings)
    assert len(tries) == (0 if silent else 1)
    over.set()
