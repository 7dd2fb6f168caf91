"""Users' own rasters: broken ones stop a command, and never a night."""

import numpy as np
import pytest
import rasterio
from affine import Affine

from firesift.core.errors import InputError
from firesift.dataset.rasters import require_rasters, with_rasters
from firesift.demo.firms import FirmsStandIn
from firesift.flows.modelling.registry import load_model
from firesift.flows.scoring import stage
from tests.support import daily, detections, moment, read_layer, run_night

NOW = moment("2025-08-14T02:41")
# A flare abroad keeps each satellite's global feed from being empty.
ABROAD = [
    row for s in ("N20", "N21", "N") for row in daily("2025-08-14", 9, satellite=s, longitude=48)
]


def write_raster(path, value=7.0, crs="EPSG:4326"):
    grid = {"crs": crs, "transform": Affine(0.1, 0, 20, 0, -0.1, 45)}
    with rasterio.open(path, "w", "GTiff", 100, 100, 1, dtype="float64", **grid) as raster:
        raster.write(np.full((100, 100), value), 1)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:9000])


def on_a_local_grid(path):
    write_raster(path, crs='LOCAL_CS["mine",UNIT["metre",1]]')


@pytest.fixture
def fuel(tmp_path, configure):
    write_raster(tmp_path / "fuel.tif")
    configure(rasters=tmp_path / "fuel.tif")
    return tmp_path / "fuel.tif"


@pytest.fixture
def night(configure):
    with FirmsStandIn(detections(*ABROAD, {}), NOW) as firms:

        def night():
            workspace = configure(firms.settings(True), history_days=3, attempts=1, context="none")
            return run_night(workspace, "20,38,24,41", NOW)

        yield night


def test_undeclared_nodata_is_null(fuel, configure):
    write_raster(fuel, np.finfo("float64").min)
    assert with_rasters(configure().settings, detections({}))["raster_fuel"].isna().all()


@pytest.mark.parametrize("spoil", [cut_short, on_a_local_grid])
def test_a_broken_raster_stops_a_command_but_not_a_night(fuel, night, configure, spoil):
    spoil(fuel)
    with pytest.raises(InputError, match=r"fuel\.tif"):
        require_rasters(configure().settings, rows=detections({}))
    result = night()
    assert any("without a raster" in text and "fuel.tif" in text for text in result.warnings)
    assert read_layer(result.layer)["class"].tolist() == ["vegetation_fire"]


def test_a_night_says_when_the_models_raster_is_no_longer_set(fuel, night, configure, monkeypatch):
    def reading_fuel(workspace):
        """The starter, with the raster in place of one of its inputs."""
        model = load_model(workspace)
        return model.with_card(inputs=[*model.card.inputs[:-1], "raster_fuel"])

    monkeypatch.setattr(stage, "load_model", reading_fuel)
    result = night()
    assert not [text for text in result.warnings if "raster" in text]
    assert "rasters" in read_layer(result.layer)["inputs"].item()
    configure(rasters="")
    result = night()
    assert any("reads raster_fuel" in text for text in result.warnings)
    assert "rasters" not in read_layer(result.layer)["inputs"].item()
