"""Each prediction against a kernel that really has the change."""

import re

import pytest
from analysis.kernels import empty, streamed

import perfmodel as pm


def advice(run, kind):
    return next((finding for finding in run.findings if finding.kind == kind and finding.severity == "advice"), None)


def advised_cores(found):
    return int(re.search(r"Use (\d+)", found.message)[1])


@pytest.mark.parametrize(
    "settings", [{"buffers": 1}, {"buffers": 1, "cores": 8, "passes": 2}, {"buffers": 2, "tile": 512}]
)
def test_one_more_buffer(settings):
    changed = streamed(**settings | {"buffers": settings["buffers"] + 1})
    assert advice(streamed(**settings), "more_buffers").predicted_us == pytest.approx(changed.task_us, rel=0.02)


def test_a_second_buffer_for_hc_post():
    one, two = (pm.run("hc_post", tokens=16, cores=1, buffers=buffers, data=False) for buffers in (1, 2))
    assert advice(one, "more_buffers").predicted_us == pytest.approx(two.task_us, rel=0.02)


def test_more_buffers_must_fit():
    assert advice(streamed(buffers=1, tile=24576), "more_buffers") is None
    partial = advice(streamed(buffers=1, tile=18432, passes=1), "more_buffers")
    assert ("'inbox'" in partial.message) != ("'outbox'" in partial.message)


@pytest.mark.parametrize(("cores", "tiles"), [(1, 256), (4, 64)])
def test_sharing_out_tiles(cores, tiles):
    found = advice(streamed(cores, tiles, passes=8), "idle_cores")
    changed = streamed(advised_cores(found), cores * tiles // advised_cores(found), passes=8)
    assert found.predicted_us == pytest.approx(changed.task_us, rel=0.02)


@pytest.mark.parametrize("d", [4096, 7168])
def test_idle_cores_at_decode(d):
    found = advice(pm.run("hc_post", tokens=8, d=d, data=False), "idle_cores")
    assert "8 of 64 cores work and memory is far from its limit" in found.message
    cores = advised_cores(found)
    narrow = d * 8 // cores
    changed = pm.run("hc_post", tokens=cores, d=narrow, tile=narrow, data=False)
    assert found.predicted_us == pytest.approx(changed.task_us, rel=0.12)


def test_short_rows_that_are_reduced_are_not_worth_cutting():
    assert advice(pm.run("softmax", rows=8, cols=4096, data=False), "idle_cores") is None


def test_bypassing_l2():
    settings = {"cores": 64, "tiles": 64, "tile": 8192, "l2_start": "empty"}
    changed = streamed(**settings, bypass=True)
    assert advice(streamed(**settings), "bypass_l2").predicted_us == pytest.approx(changed.task_us)
    assert advice(changed, "bypass_l2") is None


def test_no_advice_without_a_gain():
    assert pm.run("hc_post", tokens=4096, data=False).advice == []
    assert streamed(1, tiles=1, tile=64).advice == pm.launch(empty).advice == []
