"""Faults that a device survives stop a run by default. With `keep_going` they are still faults, and it has a time."""

import numpy as np
import pytest

import perfmodel as pm
import perfmodel.ascendc as ac


def doubling(x, y, mistake):
    source, target = ac.GlobalTensor(), ac.GlobalTensor()
    source.set_global_buffer(x)
    target.set_global_buffer(y)
    pipe, loaded, stored = ac.TPipe(), ac.TQue(ac.TPosition.VECIN, 1), ac.TQue(ac.TPosition.VECOUT, 1)
    pipe.init_buffer(loaded, 1, 256)
    pipe.init_buffer(stored, 1, 128 if mistake == "small" else 256)
    a = loaded.alloc_tensor(ac.float32)
    ac.data_copy(a, source, 64)
    for _ in range(1 + (mistake == "enqueued twice")):
        loaded.enque(a)
    a, b = loaded.deque(ac.float32), stored.alloc_tensor(ac.float32)
    if mistake == "freed early":
        loaded.free_tensor(a)
    ac.add(b[1 << 16 :] if mistake == "outside UB" else b, a, a, 64)
    loaded.free_tensor(a)
    stored.enque(b)
    ac.data_copy(target, b := stored.deque(ac.float32), 64)
    stored.free_tensor(b)


def launched(mistake, **options):
    x, y = np.arange(64, dtype=np.float32), np.zeros(64, np.float32)
    with pytest.raises(pm.KernelError) as caught:
        pm.launch(doubling, x, y, mistake, **options)
    return caught.value, np.array_equal(y, 2 * x)


@pytest.mark.parametrize(
    ("mistake", "kind"),
    [("small", "out_of_bounds"), ("enqueued twice", "queue_misuse"), ("freed early", "queue_misuse")],
)
def test_the_fault_is_reported_either_way(mistake, kind):
    clean = pm.launch(doubling, np.ones(64, np.float32), np.zeros(64, np.float32), None, keep_going=True)
    (survived, is_right), (stopped, _) = launched(mistake, keep_going=True), launched(mistake)
    assert {finding.kind for finding in survived.findings} == {stopped.findings[0].kind} == {kind}
    assert is_right and stopped.run is None and survived.run.task_us == pytest.approx(clean.task_us, rel=0.05)


def test_an_access_outside_ub_always_stops_the_run():
    assert launched("outside UB", keep_going=True)[0].run is None
