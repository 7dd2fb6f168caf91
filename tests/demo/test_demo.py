import io

import pandas as pd
import pytest

from firesift.connectors.firms.files import read_download
from firesift.demo.firms import firms_csv
from tests.support import firms_text, read_layer, run_command, snapshot


def test_the_demo_runs_from_cold_and_ignores_the_users_settings(tmp_path):
    own = {"FIRESIFT_WORKSPACE": "mine", "FIRESIFT_THREADS": "many", "FIRESIFT_FIRMS_KEY": "x"}
    result = run_command("demo", cwd=tmp_path, PREFECT_API_URL="http://127.0.0.1:9/api", **own)
    assert (result.returncode, result.stderr) == (0, "")
    assert all(word in result.stdout for word in ("simulated", "trees-", "ensemble-", "fusion-"))
    assert all(word in result.stdout for word in ("km from Lamía", "Meteosat", "Wind from"))
    written = {path.name for path in tmp_path.glob("firesift-demo/*.*")}
    assert written >= {"situation.html", "detections.parquet", "fires.parquet"}
    assert [path.name for path in tmp_path.iterdir()] == ["firesift-demo"]
    (latest,) = tmp_path.glob("firesift-demo/layers/*/latest.geojson")
    assert str(latest.relative_to(tmp_path)) in result.stdout
    assert set(read_layer(latest)["class"]) == {"vegetation_fire", "static_land", "offshore"}

    (tmp_path / "real.csv").write_text(firms_text({}))
    refused = run_command("ingest", "real.csv", "--workspace", "firesift-demo", cwd=tmp_path)
    assert "simulated" in refused.stderr


def test_the_demo_refuses_a_workspace_with_real_data(firesift, tmp_path, workspace):
    (tmp_path / "real.csv").write_text(firms_text({}))
    firesift("ingest", tmp_path / "real.csv")
    before = snapshot(workspace.root)
    result = run_command("demo", "--workspace", workspace.root)
    assert (result.returncode, snapshot(workspace.root)) == (1, before)
    assert "real data" in result.stderr


@pytest.mark.parametrize(
    ("pattern", "source", "form"),
    [
        ("nrt/area_api*", "VIIRS_SNPP", "api"),
        ("nrt/SUOMI*Europe_24h.csv", "VIIRS_SNPP", "feed"),
        ("nrt/MODIS*", "MODIS", "feed"),
        ("labelled/*2021_Chile.csv", "VIIRS_SNPP", "archive"),
    ],
)
def test_the_firms_stand_in_spells_rows_as_the_recorded_replies_do(data, pattern, source, form):
    (path,) = (data / "firms").glob(pattern)
    served = firms_csv(read_download(path).detections, source, form, standard=form == "archive")
    text = dict.fromkeys(("acq_time", "satellite", "confidence", "version"), str)
    pd.testing.assert_frame_equal(
        pd.read_csv(io.BytesIO(served), dtype=text), pd.read_csv(path, dtype=text)
    )
