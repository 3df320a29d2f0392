from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted(Path(__file__).resolve().parents[2].glob("notebooks/*.ipynb"))

# What the prose says that the outputs will show.
PROMISED = {
    "1_first_tour": ["True", "ub_overflow", "Predicted"],
    "2_your_own_kernel": ["race", "fails at count=65", "None\n", "result     verified"],
    "3_tuning_hc_post": ["hbm", "ub_overflow", "result     verified"],
    "4_an_operator_folder": ["result     verified", "tiling refused", "hbm", "passed", "are never written", "FAILED"],
}


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_is_stored_without_outputs(path):
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(nbformat.read(path, 4)))


@pytest.mark.parametrize("name", PROMISED)
def test_it_runs_and_shows_what_it_says(name, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(NOTEBOOKS[0].with_name(f"{name}.ipynb"), 4)
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    text = ""
    for cell in code_cells(notebook):
        assert cell.outputs and not any(output.get("name") == "stderr" for output in cell.outputs), cell.source
        pictures = sum("image/png" in output.get("data", {}) for output in cell.outputs)
        assert pictures == 1 or "pm.plots." not in cell.source, cell.source
        text += "".join(output.get("text") or output.data["text/plain"] for output in cell.outputs)
    assert [words for words in PROMISED[name] if words not in text] == []
