"""What a summary says about how far its time can be trusted."""

import pytest

import perfmodel as pm

STARTS = ("streaming", "empty", "inputs")


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize(
    "job",
    [
        {"count": 64},
        {"count": 1 << 22},
        {"count": 1 << 20, "cores": 1, "buffers": 1, "tile": 1024},
        {"count": 1 << 30, "dtype": "f32"},
    ],
)
def test_another_state_of_l2_is_named_if_and_only_if_it_matters(job, start):
    runs = {each: pm.run("binary", l2_start=each, data=False, **job) for each in STARTS}
    run = runs[start]
    furthest = max(runs.values(), key=lambda other: abs(other.task_us - run.task_us))
    assert f"l2_start={start} (" in repr(run) and f"expected error {run.expected_error:.0%}" in repr(run)
    if abs(furthest.task_us / run.task_us - 1) > run.expected_error:
        assert run.other_start.task_us == furthest.task_us and f"{furthest.task_us:,.2f} us" in repr(run)
    else:
        assert run.other_start is None and "matters" not in repr(run)


def test_a_short_launch_has_its_own_expected_error():
    short, long = (pm.run("binary", count=count, data=False) for count in (64, 1 << 24))
    assert (short.expected_error, long.expected_error) == (
        short.device.accuracy.short_error,
        long.device.accuracy.simd_error,
    )
