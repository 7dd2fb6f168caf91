import pickle

import numpy as np
import pandas as pd
import pytest
import rioxarray
import torch
import xarray as xr
from affine import Affine
from torch.utils.data import DataLoader

from firesift import api
from firesift.core.errors import InputError, WorkspaceError
from firesift.storage.tile_store import TileStore
from firesift.storage.tiles import encode_tile

# Each row's tile. Two rows have none, and two share one.
TILE_OF_ROW = [0, None, 1, 2, 1, None]


@pytest.fixture
def pixels():
    pixels = np.random.default_rng(0).uniform(-1, 1, (3, 200, 200)).astype(np.float32)
    pixels[:, :20, :30] = np.nan
    return pixels


@pytest.fixture
def rows(workspace, pixels, monkeypatch):
    monkeypatch.setenv("FIRESIFT_WORKSPACE", str(workspace.root))
    for number, epsg in enumerate((32634, 32634, 32755)):
        transform = Affine(10, 0, 500_000 + 500 * number, 0, -10, 4_300_000)
        geotiff = encode_tile(pixels[number], epsg, transform, {"scene": "S2A"})
        TileStore(workspace).write_tile(f"tiles/S2A/{number}.tif", geotiff)
    return pd.DataFrame(
        {
            "id": list("abcdef"),
            "ndvi_tile": [None if n is None else f"tiles/S2A/{n}.tif" for n in TILE_OF_ROW],
            "frp": [1.5, np.nan, 3, 4, 5, 6],
            "confidence": pd.Categorical(["low", "nominal", "high"] * 2),
            "corrected_label": pd.array([0, 2, 0, 3, 0, 0], "Int8"),
        },
        index=[9, 3, 3, 7, 1, 0],
    )


@pytest.fixture
def eager(pixels):
    stack = [np.full_like(pixels[0], np.nan) if n is None else pixels[n] for n in TILE_OF_ROW]
    return xr.DataArray(np.stack(stack), {"id": list("abcdef")}, ("id", "y", "x"))


@pytest.fixture
def reads(monkeypatch):
    reads, geotiff = [], TileStore.geotiff
    monkeypatch.setattr(
        TileStore, "geotiff", lambda s, name: reads.append(name) or geotiff(s, name)
    )
    return reads


@pytest.mark.parametrize(
    ("choose", "files"),
    [
        (lambda tiles: tiles, 3),
        (lambda tiles: tiles[0], 1),
        (lambda tiles: tiles[-1], 0),
        (lambda tiles: tiles[1:3], 1),
        (lambda tiles: tiles[::-2], 1),
        (lambda tiles: tiles[2:2], 0),
        (lambda tiles: tiles[[4, 1, 0, 4]], 2),
        (lambda tiles: tiles[[1, 5]], 0),
        (lambda tiles: tiles[np.arange(6) > 2], 2),
        (lambda tiles: tiles[2:][1], 1),
        (lambda tiles: tiles[:, 100, 100], 3),
        (lambda tiles: tiles[3, 90:110, [7, 150, 3]], 1),
        (lambda tiles: tiles[[3, 0], [50, 10], [7, 150, 3]], 2),
        (lambda tiles: tiles.sel(id="d"), 1),
        (lambda tiles: tiles.sel(id=["e", "b", "c"]), 1),
    ],
)
def test_a_stack_reads_only_what_is_indexed(rows, eager, reads, choose, files):
    chosen = choose(api.load_tiles(rows))
    repr(chosen)
    assert not reads
    xr.testing.assert_equal(chosen.load(), choose(eager))
    assert chosen.dtype == np.float32
    assert len(reads) == files


@pytest.mark.parametrize("number", [0, 2])
def test_a_tile_is_as_rioxarray_reads_it(rows, workspace, number):
    tile = api.load_tile(f"tiles/S2A/{number}.tif")
    with rioxarray.open_rasterio(workspace.root / f"tiles/S2A/{number}.tif") as file:
        expected = file.squeeze("band", drop=True).load()
    xr.testing.assert_equal(tile, expected)
    assert tile["spatial_ref"].attrs == expected["spatial_ref"].attrs
    assert (tile.rio.crs, tile.rio.transform()) == (expected.rio.crs, expected.rio.transform())
    assert np.isnan([tile.rio.nodata, expected.rio.nodata]).all()
    assert (tile.dtype, tile.attrs["scene"]) == (expected.dtype, "S2A")


def test_a_tile_comes_from_the_workspace_that_is_set_now(rows, monkeypatch, tmp_path):
    api.load_tile("tiles/S2A/0.tif")
    monkeypatch.setenv("FIRESIFT_WORKSPACE", str(tmp_path / "other"))
    with pytest.raises(WorkspaceError, match=r"other.*is missing"):
        api.load_tile("tiles/S2A/0.tif")


@pytest.mark.parametrize("size", [0, 10, 5000])
def test_a_damaged_tile_is_named(rows, workspace, size):
    path = workspace.root / "tiles/S2A/0.tif"
    path.write_bytes(path.read_bytes()[:size])
    for read in (
        lambda: api.load_tile("tiles/S2A/0.tif"),
        lambda: api.load_tiles(rows).load(),
        lambda: api.torch_dataset(rows, [], tiles=True)[0],
    ):
        with pytest.raises(WorkspaceError, match=r"tiles/S2A/0\.tif can't be read"):
            read()


def test_rows_that_name_no_tile_are_told(rows):
    with pytest.raises(InputError, match="has no tile"):
        api.load_tile(rows["ndvi_tile"].iloc[1])
    with pytest.raises(InputError, match="no column ndvi_tile"):
        api.load_tiles(rows[["id"]])


@pytest.mark.parametrize("workers", [0, 1])
def test_a_loader_gives_the_rows_in_batches(rows, eager, workers):
    dataset = api.torch_dataset(rows, ["frp", "confidence"], tiles=True)
    # Workers that are spawned, as on macOS, get a pickle.
    batches = list(DataLoader(pickle.loads(pickle.dumps(dataset)), 4, num_workers=workers))
    whole = {name: torch.cat([batch[name] for batch in batches]) for name in batches[0]}
    np.testing.assert_array_equal(whole["table"], np.c_[rows["frp"], [0, 1, 2] * 2])
    np.testing.assert_array_equal(whole["tile"], eager.to_numpy()[:, np.newaxis])
    assert whole["target"].tolist() == [0, 2, 0, 3, 0, 0]
    assert [each.dtype for each in whole.values()] == [torch.float32, torch.float32, torch.int64]


def test_tiles_and_the_target_are_optional(rows):
    assert {k: v.tolist() for k, v in api.torch_dataset(rows, "frp", None)[0].items()} == {
        "table": [1.5]
    }
    assert api.torch_dataset(rows.dropna(), [], "frp")[0]["target"].dtype == torch.float32
    assert api.torch_dataset(rows.assign(ndvi_tile=None), [], tiles=True)[0]["tile"].isnan().all()


@pytest.mark.parametrize(
    ("columns", "target", "message"),
    [
        (["frp", "slope", "aspect"], None, "no column slope, aspect"),
        (["frp"], "label", "no column label"),
        (["id"], None, "id holds no numbers"),
        ([], "frp", r"have no frp.*dropna"),
        (["corrected_label"], "corrected_label", "is the target"),
    ],
)
def test_columns_that_cannot_be_used_are_told(rows, columns, target, message):
    with pytest.raises(InputError, match=message):
        api.torch_dataset(rows, columns, target)


def test_missing_tiles_are_told_before_training_starts(rows, workspace):
    (workspace.root / "tiles/S2A/1.tif").unlink()
    with pytest.raises(WorkspaceError, match=r"2 rows, such as tiles/S2A/1\.tif"):
        api.torch_dataset(rows, ["frp"], tiles=True)
