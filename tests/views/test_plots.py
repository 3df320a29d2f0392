import numpy as np
import pandas as pd
import pytest
from analysis.kernels import empty, streamed

import perfmodel as pm
from perfmodel import plots

OF_A_RUN = [plots.timeline, plots.bandwidth, plots.occupancy, plots.cores, plots.ub_map, plots.roofline]


def labels(figure):
    return [label.get_text() for label in figure.axes[0].get_yticklabels()]


@pytest.mark.filterwarnings("error")
def test_an_empty_kernel_with_an_awkward_name_can_be_saved(tmp_path):
    run = pm.launch(empty, cores=2)
    run.name = r"=<script>$\nope$"
    run.save(tmp_path)
    assert "<script>" not in (tmp_path / "report.html").read_text("utf-8") + run._repr_html_()
    assert "\n'=<script>" in (tmp_path / "OpBasicInfo.csv").read_text()


@pytest.mark.parametrize("plot", OF_A_RUN)
def test_pyplot_never_holds_a_figure(run, plot):
    assert plot(run).canvas.manager is None
    with pytest.raises(pm.InputError, match="takes a Run"):
        plot(3)


def test_a_timeline_zooms_by_core_and_time(run):
    figure = plots.timeline(run, cores=[1, 2], start_us=1, end_us=3)
    assert {"core 1 MTE2", "core 2 V", "residual_queue [1]"} <= set(labels(figure))
    assert figure.axes[0].get_xlim() == pytest.approx((1, 3)) and figure._repr_png_().startswith(b"\x89PNG")
    assert len(labels(plots.timeline(pm.run("hc_post", tokens=64, data=False), cores=range(64)))) == 32


@pytest.mark.parametrize("zoom", [{"cores": 3}, {"cores": []}, {"cores": "a"}, {"start_us": 1e9}, {"end_us": "x"}])
def test_a_bad_zoom_is_refused(run, zoom):
    with pytest.raises(pm.InputError):
        plots.timeline(run, **zoom)


def test_two_runs_share_a_time_axis(run):
    first, second = plots.side_by_side(pm.launch(empty), run).axes
    assert first.get_xlim() == second.get_xlim() == pytest.approx((0, run.task_us))


def test_the_area_under_the_bandwidth_is_the_bytes_moved(run):
    values, edges, _ = plots.bandwidth(run).axes[0].patches[1].get_data()
    assert (values * np.diff(edges)).sum() * 1e6 == pytest.approx(run.events["bytes"].sum(), rel=0.03)


def test_one_core_is_not_shown_to_fill_hbm():
    values, _, _ = plots.bandwidth(streamed(1, tiles=2)).axes[0].patches[1].get_data()
    assert 0 < values.max() < 0.2 * 1.6


def test_occupancy_agrees_with_the_summary(run):
    busy = [bar.get_width() for bar in plots.occupancy(run).axes[0].containers[0]]
    assert busy == pytest.approx(run.usage.occupancy)


def test_a_curve_with_no_legal_point_says_so():
    table = pd.DataFrame({"tile": [1, 1], "kind": ["a", "b"], "task_us": [4, np.nan]})
    lines = plots.sweep_curves(table, "tile", by="kind").axes[0].lines
    assert [line.get_label().strip() for line in lines] == ["kind=a", "kind=b (no legal point)"]


def test_a_parameter_left_to_the_kernel_is_not_in_a_title():
    first, second = plots.side_by_side(*(pm.run("hc_post", tokens=2, cores=n, data=False) for n in (1, None))).axes
    assert first.get_title("left").endswith("; cores=1") and "cores=" not in second.get_title("left")


def test_sweep_plots_show_the_table():
    table = pd.DataFrame({"tile": [2, 1, 1, 2], "kind": list("aabb"), "task_us": [4, 3, 5, np.nan]})
    assert plots.sweep_curves(table, "tile", by="kind").axes[0].lines[0].get_xydata().tolist() == [[1, 3], [2, 4]]
    assert plots.sweep_heatmap(table, "tile", "kind").axes[0].images[0].get_array().tolist() == [[3, 4], [5, None]]
    with pytest.raises(pm.InputError, match="Did you mean 'tile'"):
        plots.sweep_curves(table, "tiles")
