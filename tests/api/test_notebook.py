from pathlib import Path

import nbformat
import pandas as pd
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "examples/fires_by_month.ipynb"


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
