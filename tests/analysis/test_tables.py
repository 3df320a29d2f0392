import subprocess
import sys

import numpy as np
import pytest
from analysis.kernels import stream, streamed
from hypothesis import given
from hypothesis import strategies as st

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.report.analysis.slots import held_spans, slot_uses

RUNS = st.builds(
    streamed,
    cores=st.sampled_from([1, 3, 20]),
    tiles=st.sampled_from([1, 3, 50]),
    tile=st.sampled_from([64, 4096]),
    buffers=st.integers(1, 3),
    passes=st.sampled_from([0, 3]),
    barrier=st.sampled_from([None, "pipes", "cores"]),
)


@given(RUNS)
def test_every_account_adds_up(run):
    path, cycles = run.critical_path, run.timeline.cycles
    assert (path["start"].iloc[0], path["end"].iloc[-1]) == (0, cycles)
    assert np.allclose(path["start"][1:], path["end"][:-1]) and (path["cycles"] >= 0).all()
    assert run.bounds["critical_us"].sum() == pytest.approx(run.task_us)
    assert run.lines["critical_us"].sum() + run.bounds["critical_us"]["launch"] == pytest.approx(run.task_us)
    assert (run.bounds["at_least_us"].dropna() <= run.task_us * (1 + 1e-9)).all()
    states = run.stalls.set_index(["core", "pipe"]).sum(axis=1).unstack()
    assert np.allclose(states, run.pipes[["aiv_total_cycles"]].to_numpy(), atol=0.51)


def test_events_and_pipes_agree_with_the_kernel():
    run = streamed(cores=3, tiles=5, tile=1024)
    events = run.events
    assert list(events) == ["core", "pipe", "op", "start", "end", "bytes", "source"]
    assert events.groupby("pipe")["bytes"].sum().to_dict() == {"MTE2": 61440, "MTE3": 61440, "S": 0, "V": 0}
    vector = events[(events["pipe"] == "V") & (events["core"] == 2)]
    assert list(vector["op"]) == ["muls"] * 5 and vector["source"].str.fullmatch(r".*kernels\.py:\d+").all()
    assert (vector["end"] - vector["start"]).sum() / 1650 == pytest.approx(run.pipes["aiv_vec_time(us)"][2])


def test_waits_name_their_queue():
    run = streamed(buffers=1, passes=8)
    assert {"data in 'inbox'", "a free slot of 'inbox'"} <= set(run.critical_path["waited_for"])
    stalls = run.stalls.set_index("pipe")
    assert stalls["waiting_for_slot"]["MTE2"] > 0 == stalls["waiting_for_data"]["MTE2"]
    assert stalls["waiting_for_data"]["MTE3"] > 0 == stalls["waiting_for_slot"]["MTE3"]
    assert (run.lines["op"][0], run.functions["function"][0], run.functions["calls"][0]) == ("exp", "exp", 8 * 32)


def test_a_summary_needs_neither_pandas_nor_matplotlib():
    code = "import sys, perfmodel as pm; repr(pm.run('hc_post', tokens=8)); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pandas", "matplotlib"} & set(modules)
    assert not {"usage", "path", "advice"} & vars(pm.run("hc_post", tokens=8, data=False)).keys()


def test_a_slot_is_held_until_its_free_tensor_takes_effect():
    # hc_post last reads x in `accumulate`, but frees it only behind the cast.
    run = pm.run("hc_post", tokens=3, cores=1, buffers=1, data=False)
    (group,) = run.timeline.groups
    names = [buffer.name for buffer in group.schedule.program.buffers]
    _, ends = held_spans(group, slot_uses(group.schedule)[names.index("x_queue"), 0])
    assert ends.tolist() == run.events.query("op == 'cast'")["end"].tolist()


def test_queues_keep_their_slots_beside_a_tensor_at_a_fixed_address():
    def kernel(x, y):
        ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, 65536, 64)
        stream(x, y, 2, 64, 1, 0, True, False, None)

    (group,) = pm.launch(kernel, np.zeros(128, np.float32), np.zeros(128, np.float32)).timeline.groups
    assert [group.schedule.program.buffers[index].name for index, _ in slot_uses(group.schedule)] == ["inbox", "outbox"]
