"""Each prediction against a kernel that really has the change."""

import json
import re
from dataclasses import asdict

import numpy as np
import pytest
from analysis.kernels import empty, locked, ordered_by_hand, streamed

import perfmodel as pm
from perfmodel.cli import main
from perfmodel.report.analysis.advice.more_slots import queues_to_grow


def advice(run, kind):
    return next((finding for finding in run.findings if finding.kind == kind and finding.severity == "advice"), None)


def advised_cores(found):
    return int(re.search(r"Use (\d+)", found.message)[1])


@pytest.mark.parametrize(
    "settings", [{"buffers": 1}, {"buffers": 1, "cores": 8, "passes": 2}, {"buffers": 2, "tile": 2048}]
)
def test_one_more_buffer(settings):
    changed = streamed(**settings | {"buffers": settings["buffers"] + 1})
    assert advice(streamed(**settings), "more_buffers").predicted_us == pytest.approx(changed.task_us, rel=0.02)


def test_a_second_buffer_for_hc_post():
    one, two = (pm.run("hc_post", tokens=16, cores=1, buffers=buffers, data=False) for buffers in (1, 2))
    assert advice(one, "more_buffers").predicted_us == pytest.approx(two.task_us, rel=0.02)


@pytest.mark.parametrize("cores", [1, 8])
@pytest.mark.parametrize(("buffers", "barriers"), [(1, False), (2, False), (1, True)])
def test_doubling_a_buffer_that_is_ordered_by_hand(cores, buffers, barriers):
    found = advice(ordered_by_hand(cores, buffers=buffers, barriers=barriers), "more_buffers")
    assert "'work'" in found.message and ("pipe_barrier" in found.message) == barriers
    assert found.predicted_us == pytest.approx(ordered_by_hand(cores, buffers=2 * buffers).task_us, rel=0.02)


def test_doubling_a_tensor_at_a_fixed_address_under_a_mutex():
    x, y = (np.zeros(32 * 1024, np.float32) for _ in range(2))
    one, two = (pm.launch(locked, x, y, 32, 1024, buffers) for buffers in (1, 2))
    assert advice(one, "more_buffers").predicted_us == pytest.approx(two.task_us, rel=0.02)


def test_a_flag_that_may_guard_global_memory_is_not_relaxed():
    assert advice(ordered_by_hand(in_place=True), "more_buffers") is None


def test_barriers_go_only_if_nothing_needs_them():
    assert advice(streamed(barrier="pipes"), "needless_barriers").predicted_us == pytest.approx(streamed().task_us)
    assert advice(ordered_by_hand(barriers=True), "needless_barriers") is None


def test_more_buffers_must_fit():
    assert advice(ordered_by_hand(tile=32768), "more_buffers") is None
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
    found = advice(pm.run("softmax", rows=8, cols=4096, data=False), "idle_cores")
    assert found.speedup < 1 and "too small for more cores to pay" in found.message


def test_a_small_decode_is_told_of_its_idle_cores_and_that_they_would_not_help():
    run = streamed(8, tiles=1, tile=1024)
    found = advice(run, "idle_cores")
    assert "8 of 64 cores work and memory is far from its limit" in found.message and "too small" in found.message
    assert all(streamed(8 * parts, tiles=1, tile=1024 // parts).task_us > 0.95 * run.task_us for parts in (2, 4, 8))


def test_the_command_line_gives_the_same_findings(capsys):
    assert main(["run", "hc_post", "tokens=16", "cores=2", "buffers=1", "--json"]) == 0
    findings = [asdict(finding) for finding in pm.run("hc_post", tokens=16, cores=2, buffers=1).findings]
    assert len(findings) > 1 and json.loads(capsys.readouterr().out)["findings"] == json.loads(json.dumps(findings))


def test_bypassing_l2():
    settings = {"cores": 64, "tiles": 64, "tile": 8192, "l2_start": "empty"}
    changed = streamed(**settings, bypass=True)
    assert advice(streamed(**settings), "bypass_l2").predicted_us == pytest.approx(changed.task_us)
    assert advice(changed, "bypass_l2") is None


def test_no_advice_without_a_gain():
    assert pm.run("hc_post", tokens=4096, data=False).advice == []
    assert streamed(1, tiles=1, tile=64).advice == pm.launch(empty).advice == []


@pytest.mark.parametrize("buffers", [1, 2])
def test_one_more_buffer_on_a_device_with_flags(buffers):
    run, changed = (streamed(buffers=slots, tile=2048, device="l300") for slots in (buffers, buffers + 1))
    assert advice(run, "more_buffers").predicted_us == pytest.approx(changed.task_us, rel=0.02)


@pytest.mark.parametrize(("table", "queues"), [("mutex_ids = 4", 0), ("mutex_ids = 5", 1), ("mutex_ids = 6", 2)])
def test_more_buffers_must_have_mutex_ids(tmp_path, table, queues):
    (device := tmp_path / "few.toml").write_text(f'extends = "950pr"\n[sync]\n{table}')
    grown = queues_to_grow(streamed(buffers=2, tile=512, device=device).timeline)
    assert len(grown) == queues


def test_a_third_buffer_for_hc_post():
    settings = {"tokens": 512, "tile": 1024, "device": "950dt", "data": False}
    two, three = (pm.run("hc_post", buffers=buffers, **settings) for buffers in (2, 3))
    assert advice(two, "more_buffers").predicted_us == pytest.approx(three.task_us, rel=0.02)
