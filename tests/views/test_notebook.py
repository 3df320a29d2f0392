import nbformat
from nbclient import NotebookClient


def test_runs_and_figures_display_once_with_or_without_pyplot():
    cells = [
        "import perfmodel as pm\nrun = pm.run('hc_post', tokens=2, data=False)\nrun",
        "pm.plots.timeline(run)",
        "%matplotlib inline\nimport matplotlib.pyplot\npm.plots.ub_map(run)",
        "figure = pm.plots.ub_map(run)",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook, timeout=120).execute()
    shown = [[output.data for output in cell.outputs if "data" in output] for cell in notebook.cells]
    assert list(map(len, shown)) == [1, 1, 1, 0]
    assert shown[0][0]["text/html"].count("<img") == 1 and "image/png" in shown[1][0] and "image/png" in shown[2][0]
