import os
from pathlib import Path

import nbformat
import pandas as pd
from nbclient import NotebookClient

from firesift import api
from firesift.demo.services import simulated_services
from tests.support import BIN

NOTEBOOK = Path(__file__).parents[2] / "examples/fires_by_month.ipynb"
SIMULATED = """
REGION = "22,39.2,23,39.8"
FIRST, LAST = "2024-07-01", "2024-10-31"
WORKSPACE = "workspace"
EPOCHS = 3
"""


def test_the_notebook_goes_from_a_download_to_a_map_and_a_table(data, tmp_path, monkeypatch):
    rows = pd.read_csv(data / "firms/nrt/aegean_2025-08_2026-08.csv").sample(300, random_state=0)
    rows.to_csv(tmp_path / "download.csv", index=False)
    notebook = nbformat.read(NOTEBOOK, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))

    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    nbformat.write(notebook, tmp_path / "executed.ipynb")
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    monthly = pd.read_csv(tmp_path / "monthly.csv", index_col="month")
    counts = monthly.drop(columns=["fires", "area_km2"]).sum(axis=1)
    assert counts.to_dict() == rows["acq_date"].str[:7].value_counts().to_dict()
    assert monthly["fires"].sum() > 0


def test_a_network_of_ones_own_is_compared_on_the_test_rows(
    configure, prefect_server, tmp_path, monkeypatch
):
    notebook = nbformat.read(NOTEBOOK.with_name("own_network.ipynb"), 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    next(cell for cell in notebook.cells if cell.cell_type == "code").source = SIMULATED
    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.setenv("PATH", str(BIN), prepend=os.pathsep)
    own = {"IPYTHONDIR": str(tmp_path / "ipython"), "OMP_NUM_THREADS": "1"}
    for name, value in (prefect_server.environment | own).items():
        monkeypatch.setenv(name, value)

    with simulated_services() as services:
        configure(services.settings(), cache_folder=tmp_path / "cache")
        NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
        nbformat.write(notebook, tmp_path / "executed.ipynb")
        rows = api.load_dataset(tmp_path / "workspace", columns="split,corrected_label,ndvi_tile")

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not [output for output in outputs if output.get("name") == "stderr"]
    assert rows["ndvi_tile"].notna().all()
    is_fire = rows["corrected_label"][rows["split"] == "test"].dropna() == 0
    comparison = pd.read_csv(tmp_path / "comparison.csv", index_col=0)
    missed, mistaken, precision = comparison.columns
    assert missed.endswith(f" of {is_fire.sum()}")
    assert mistaken.endswith(f" of {(~is_fire).sum()}")
    assert (comparison[precision].iloc[1:] > comparison[precision]["Always a fire"]).all()
