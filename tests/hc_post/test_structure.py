"""The port against the original's published layout, instruction counts and defects."""

from collections import Counter

import numpy as np
import pytest

import perfmodel as pm
from perfmodel.model.program import Call
from perfmodel.testing import Mismatch, assert_close, smallest_failure


def test_buffers_lie_where_the_originals_do():
    (program,) = pm.run("hc_post", tokens=1, data=False).programs
    assert [(buffer.name, buffer.address) for buffer in program.buffers] == [
        ("x_queue", 0),
        ("residual_queue", 16_384),
        ("post_queue", 81_920),
        ("comb_queue", 81_984),
        ("y_queue", 82_112),
        ("accumulator", 147_648),
    ]
    assert program.ub_bytes == 213_184


@pytest.mark.parametrize(
    ("d", "vectors", "casts", "copies", "moved"),
    [(4096, 256, 256, (4, 1), (41_040, 32_768)), (7168, 448, 512, (6, 2), (71_760, 57_344))],
)
def test_work_per_token(d, vectors, casts, copies, moved):
    run = pm.run("hc_post", tokens=1, d=d, data=False)
    calls = [command for command in run.programs[0].commands if type(command) is Call]
    opcodes = Counter(step.instruction.opcode for call in calls for step in call.binding.trace.steps)
    assert (opcodes["VMUL"], opcodes["VMULA"]) == (vectors, 4 * vectors)
    assert opcodes["VCVT"] == 5 * vectors + casts
    by_pipe = run.events.groupby("pipe")["bytes"]
    assert tuple(by_pipe.count()[["MTE2", "MTE3"]]) == copies
    assert tuple(by_pipe.sum()[["MTE2", "MTE3"]]) == moved


def test_front_cores_take_one_more_token():
    events = pm.run("hc_post", tokens=100, d=64, data=False).events
    assert events[events["pipe"] == "MTE3"].groupby("core").size().tolist() == [2] * 36 + [1] * 28


def failure(**shape):
    with pytest.raises(pm.InputError, match="allow_defects"):
        pm.run("hc_post", tokens=3, **shape)
    with pytest.raises(pm.KernelError) as caught:
        pm.run("hc_post", tokens=3, allow_defects=True, **shape)
    return caught.value


@pytest.mark.parametrize("d", [64, 128, 4096, 4160, 5120, 7168, 8192, 80, 1008, 4080, 4176])
def test_right_shapes(d):
    run = pm.run("hc_post", tokens=3, d=d)
    assert run.verified
    assert not run.faults


def plain_formula(x, residual, post, comb):
    x, residual = x.astype(np.float64), residual.astype(np.float64)
    return post[:, :, None] * x[:, None] + np.einsum("tkh,tkd->thd", comb, residual)


def outputs_and_expected(d):
    from hc_post.test_values import make_inputs

    inputs = make_inputs(3, d)
    with pytest.raises(pm.KernelError) as caught:
        pm.run("hc_post", inputs=inputs, allow_defects=True)
    return caught.value.run.outputs["y"], plain_formula(**inputs)


@pytest.mark.parametrize(
    ("d", "rows"),
    [(16, [1, 2, 3]), (4112, [1, 2, 3]), (8208, [1, 2, 3]), (32, [2, 3]), (4128, [2, 3]), (48, [3]), (4144, [3])],
)
def test_narrow_last_tiles_lose_rows(d, rows):
    assert "mismatch" in {finding.kind for finding in failure(d=d).findings}
    y, expected = outputs_and_expected(d)
    _, wrong_rows, columns = np.nonzero(~np.isclose(y.astype(np.float64), expected, rtol=2**-7, atol=1e-3))
    assert sorted(set(wrong_rows)) == rows
    assert columns.min() >= d - d % 4096


@pytest.mark.parametrize(
    ("shape", "kinds"),
    [
        *(({"d": d}, {"misaligned"}) for d in (8, 72, 1000, 4104)),
        ({"d": 100}, {"misaligned", "out_of_bounds"}),
        *(({"d": d}, {"out_of_bounds"}) for d in (108, 4095)),
        *(({"hc": hc}, {"mismatch", "undefined_output"}) for hc in (1, 2, 3)),
        *(({"hc": hc}, {"ub_overflow"}) for hc in (5, 8)),
    ],
)
def test_other_defects(shape, kinds):
    assert {finding.kind for finding in failure(**shape).findings} >= kinds


def test_the_99_percent_rule_misses_the_broken_tail_and_ours_locates_it():
    y, expected = outputs_and_expected(4112)
    with pytest.raises(Mismatch, match="row 1-3; column 4096-4111"):
        assert_close(y, expected)
    assert_close(y, expected, rule="vendor_99")
    with pytest.raises(Mismatch):
        assert_close(y, expected, rule="vendor")


def test_search_finds_the_smallest_wrong_width():
    found = smallest_failure("hc_post", tokens=1, d=range(4096, 4200, 16), allow_defects=True)
    assert found.parameters["d"] == 4112
    assert smallest_failure("hc_post", tokens=1, d=range(1, 130)) is None
