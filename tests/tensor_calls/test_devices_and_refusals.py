import csv
import inspect
import pydoc
import re

import numpy as np
import pytest
from tensor_calls.harness import numpy_type, on_ub, refused
from tensor_calls.layouts import signatures

from perfmodel import ascendc as ac
from perfmodel.model.device import load_device

FLOATS, INTS, BYTES, LONGS = {"f16", "f32"}, {"i16", "u16", "i32", "u32"}, {"i8", "u8"}, {"i64", "u64"}
BF16 = {"bf16"}
L300 = {
    **dict.fromkeys(["add", "sub", "mul", "max", "min"], (FLOATS | INTS, FLOATS | INTS | BYTES)),
    "div": (FLOATS | INTS, FLOATS | INTS),
    **dict.fromkeys(["bitwise_and", "bitwise_or"], (INTS, INTS | BYTES)),
    **dict.fromkeys(["mul_add_dst", "fused_mul_add"], (FLOATS, FLOATS)),
    "sub_relu": (FLOATS | {"i16"}, FLOATS | {"i16"} | LONGS),
    **dict.fromkeys(["add_relu", "fused_mul_add_relu"], (set(), set())),
}
ON_950 = {
    **dict.fromkeys(["add", "sub", "max", "min"], (FLOATS | INTS | BF16, FLOATS | INTS | BF16 | BYTES | LONGS)),
    "mul": (FLOATS | INTS | BF16, FLOATS | INTS | BF16 | LONGS),
    "div": (FLOATS | INTS, FLOATS | INTS | LONGS),
    **dict.fromkeys(["bitwise_and", "bitwise_or"], (INTS, INTS | BYTES | LONGS)),
    **dict.fromkeys(["mul_add_dst", "fused_mul_add_relu"], (FLOATS, FLOATS | LONGS)),
    "fused_mul_add": (FLOATS | BF16, FLOATS | BF16 | LONGS),
    **dict.fromkeys(["add_relu", "sub_relu"], L300["sub_relu"]),
}


def eights(*dtypes):
    return [np.ones(8, numpy_type(dtype)) for dtype in dtypes]


@pytest.mark.parametrize(("device", "table"), [("l300", L300), ("950pr", ON_950), ("950dt", ON_950)])
@pytest.mark.parametrize("name", L300)
def test_binary_calls_take_exactly_the_vendors_types(device, table, name):
    for level, amounts, types in zip(("level0", "level2"), [(8, 1, None), (8,)], table[name], strict=True):
        mixed = {("f16", "f32")} if name == "mul_add_dst" else set()
        assert set(signatures(name, level, device)) == {(dtype, dtype) for dtype in types} | mixed
        for dtype in (FLOATS | INTS | BYTES | LONGS | BF16) - types:
            call = getattr(ac, name)
            refused("unsupported", name, lambda t: call(t, t, t, *amounts), *eights(dtype), device=device)  # noqa: B023


def test_l300_refuses_add_deq_relu():
    def body(dst, src):
        ac.add_deq_relu(dst, src, src, 8)

    refused("unsupported", "add_deq_relu does not exist on device l300", body, *eights("f16", "i32"), device="l300")


def test_l300_says_that_its_timing_is_borrowed():
    runs = [on_ub(lambda t: ac.add(t, t, t, 8), *eights("f32"), device=device) for device in ("l300", "950pr")]
    assert runs[0].task_us == runs[1].task_us
    assert ["borrows" in str(run.findings) for run in runs] == [True, False]


def test_a_device_file_can_change_one_call(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('extends = "950pr"\n[calls]\nadd.level2 = "f16"\n')
    refused("unsupported", "takes f16, not f32", lambda t: ac.add(t, t, t, 8), *eights("f32"), device=path)
    on_ub(lambda t: ac.add(t, t, t, 8, 1, ac.BinaryRepeatParams()), values := eights("f32")[0], device=path)
    assert (values == 2).all()


@pytest.mark.parametrize("device", ["950pr", "l300"])
def test_every_listed_call_exists(device):
    assert set(load_device(device).calls) <= {*ac.__all__, *ac.pto.__all__, *(f"adv.{name}" for name in ac.adv.__all__)}


Binary = ac.BinaryRepeatParams


@pytest.mark.parametrize(
    ("kind", "words", "body"),
    [
        ("unsupported", "not f16 and f32>f32", lambda t: ac.add(t, t, t.reinterpret_cast(ac.half), 8)),
        ("unsupported", "block stride of 0", lambda t: ac.add(t, t, t, 8, 1, Binary(dst_blk_stride=0))),
        ("unsupported", "not f32>i8", lambda t: ac.cast(t.reinterpret_cast(ac.int8), t, ac.RoundMode.CAST_RINT, 8)),
        ("unsupported", "no Level 0 form", lambda t: ac.exp_sub(t, t, t, 8, 1, Binary())),
        ("unsupported", "get_value", lambda t: ac.axpy(t, t, t, 8)),
        ("unsupported", "even count", lambda t: ac.interleave(t, t, t, t, 7)),
        ("unsupported", "ac.rsqrtt is not modelled; did you mean ac.rsqrt", lambda t: ac.rsqrtt(t, t, 8)),
        ("unsupported", "ac.mmad is not modelled", lambda t: ac.mmad(t)),
        ("unsupported", "ac.pto.row_expand_add is not modelled", lambda t: ac.pto.row_expand_add(t)),
        ("unsupported", "ac.reg.tanh is not modelled", lambda t: ac.reg.tanh(t)),
        ("field_overflow", "repeat_times", lambda t: ac.add(t, t, t, 8, 256, Binary(1, 1, 1, 0, 0, 0))),
        ("field_overflow", "src1_rep_stride", lambda t: ac.add(t, t, t, 8, 1, Binary(src1_rep_stride=256))),
        ("field_overflow", "count", lambda t: ac.add(t, t, t, -1)),
        ("misaligned", "multiple of 32", lambda t: ac.add(t, t[1:], t, 8)),
        ("out_of_bounds", "4 B past the end", lambda t: ac.add(t, t, t, 129)),
        ("out_of_bounds", "4 B past the end", lambda t: ac.add(t, t, t, 1, 3, Binary())),
        ("out_of_bounds", "past the end", lambda t: ac.duplicate(t, 0, 64, 1, 3, 8)),
    ],
)
def test_refused_calls(kind, words, body):
    refused(kind, words, body, np.zeros(128, np.float32))


def test_a_count_or_repeat_of_zero_does_nothing():
    def body(t):
        ac.add(t, t, t, 0)
        ac.add(t, t, t, 8, 0, Binary())
        ac.add(t, t, t, [0, 0], 200, Binary())
        ac.duplicate(t, 0, 0)

    on_ub(body, values := eights("f32")[0])
    assert (values == 1).all()


def test_tools_can_probe_the_namespace():
    exported = {}
    exec("from perfmodel.ascendc import *", exported)
    assert exported["add"] is ac.add
    assert not hasattr(ac, "mmad")
    assert inspect.unwrap(ac) is ac
    assert "reduce_sum" in pydoc.render_doc(ac)


def test_calls_that_two_production_kernels_use_all_exist(shared):
    holders = ac, ac.TPipe, ac.TQue, ac.TBuf, ac.GlobalTensor, ac.LocalTensor
    known = {name.replace("_", "") for holder in holders for name in dir(holder)}
    with (shared / "reference/api_usage.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if int(row["production_kernels_of_12"]) >= 2]
    names = [re.sub(r"\(.*", "", row["api"]) for row in rows if row["level"] != "register" and not row["api"].isupper()]
    assert len(names) > 30
    assert [name for name in names if name.lower() not in known] == []
