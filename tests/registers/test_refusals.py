import csv
import inspect
import re

import numpy as np
import pytest
from registers import oracle
from registers.harness import launch, loaded, refusal, result_of

from perfmodel import ascendc as ac
from perfmodel.ascendc import reg
from perfmodel.ascendc.reg import RegTensor
from perfmodel.engine.vector.table import TABLE
from perfmodel.model.device import load_device

INTEGERS = " ".join(oracle.INTEGERS)
WIDE = "i16 u16 i32 u32 i64 u64"
ACCEPTED = {
    "add sub max min adds maxs mins": f"f16 bf16 f32 {INTEGERS}",
    "mul mul_add_dst": f"f16 bf16 f32 {WIDE}",
    "muls div reduce_max reduce_min": f"f16 f32 {WIDE}",
    "mul_dst_add truncate": "f16 bf16 f32",
    "axpy": "f16 f32 i64 u64",
    "abs_sub": "f16 f32 i64",
    "relu": "f16 f32 i32 i64",
    "exp log log2 log10 sqrt prelu leaky_relu pair_reduce_elem": "f16 f32",
    "neg abs": "f16 f32 i8 i16 i32 i64",
    "shift_left shift_right shift_lefts shift_rights": INTEGERS,
    "reduce_max_with_data_block": "f16 f32 i16 u16 i32 u32",
}


@pytest.mark.parametrize(("name", "types"), [(name, ACCEPTED[names]) for names in ACCEPTED for name in names.split()])
def test_other_types_are_refused(name, types):
    call = getattr(reg, name)
    parameters = inspect.signature(call).parameters
    for dtype in oracle.TYPES.keys() - set(types.split()):

        def body(_, dtype=dtype):
            others = [RegTensor(dtype)] if "src1" in parameters else [1] if "scalar" in parameters else []
            call(RegTensor(dtype), RegTensor(dtype), *others, every())

        finding = refusal(body)
        assert finding.kind == "unsupported"
        assert f"not {dtype}" in finding.message


def every():
    return reg.create_mask("u8")


def f32():
    return result_of(reg.duplicate, "f32", 1)


def u32(value):
    return result_of(reg.duplicate, "u32", value)


def unclosed_store(ub):
    reg.store_unalign(reg.Cursor(ub), f32(), reg.UnalignReg(), 3)


def store_that_jumps(ub):
    carry = reg.UnalignReg()
    for start in (0, 64):
        reg.store_unalign(reg.Cursor(ub + start), f32(), carry, 3)


def squeezing(stores, trips):
    def body(ub):
        carry = reg.UnalignReg()
        reg.clear_spr()
        for _ in reg.loop(trips):
            lanes = result_of(reg.squeeze, "f32", f32(), every(), reg.GatherMaskMode.STORE_REG)
            if stores:
                reg.store_unalign(ub, lanes, carry)

    return body


def nested_loops(ub, depth=5):
    for _ in reg.loop(1) if depth else ():
        nested_loops(ub, depth - 1)


def pair():
    return RegTensor("i64", reg.RegTraitNumTwo)


ODD = reg.CastTrait(round_mode=ac.RoundMode.CAST_ODD)
FAULTS = [
    ("unsupported", "ac.reg.sigmoid is not modelled", lambda ub: reg.sigmoid(f32())),
    ("unsupported", "did you mean ac.reg.load_align", lambda ub: reg.LoadAlign(f32(), ub)),
    ("unsupported", "mixes f32 and u32", lambda ub: reg.add(f32(), f32(), u32(1), every())),
    ("unsupported", "no merging", lambda ub: reg.sub(f32(), f32(), f32(), every(), reg.MaskMergeMode.MERGING)),
    ("unsupported", "no precise form", lambda ub: reg.add(f32(), f32(), f32(), every(), precise=True)),
    ("unsupported", "not odd", lambda ub: reg.cast(RegTensor("bf16"), f32(), every(), ODD)),
    ("unsupported", "TWO", lambda ub: reg.cast(RegTensor("f16"), f32(), every(), reg.CastTrait(reg.RegLayout.TWO))),
    ("unsupported", "shift by -1", lambda ub: reg.shift_lefts(u32(0), u32(1), -1, every())),
    ("unsupported", "gives i32", lambda ub: reg.reduce(RegTensor("i16"), RegTensor("i16"), every())),
    ("unsupported", "f32 indices", lambda ub: reg.gather(f32(), ub, f32(), every())),
    ("unsupported", "only 64-bit", lambda ub: RegTensor("f32", reg.RegTraitNumTwo)),
    ("unsupported", "mixes the one-register", lambda ub: reg.abs(pair(), RegTensor("i64"), every())),
    ("unsupported", "no two-register", lambda ub: reg.load_blocks(pair(), ub, 1, every())),
    ("unsupported", "needs a count", lambda ub: reg.store_unalign(reg.Cursor(ub), f32(), reg.UnalignReg())),
    ("unsupported", "must alternate", squeezing(stores=False, trips=2)),
    ("unsupported", "at most 4 deep", nested_loops),
    ("misaligned", "multiple of 32", lambda ub: loaded(ub + 1)),
    ("misaligned", "multiple of 32", lambda ub: reg.store_align(ub + 4, f32(), every())),
    ("misaligned", "not primed", lambda ub: reg.load_unalign(f32(), reg.UnalignReg(), ub + 1)),
    ("misaligned", "offset 33", lambda ub: reg.gather_b(f32(), ub, u32(33), every())),
    ("out_of_bounds", "32 B past the end", lambda ub: reg.store_align(ub + 200, f32(), every())),
    ("out_of_bounds", "before the start", lambda ub: reg.load_align(f32(), ub - 8)),
    ("out_of_bounds", "past the end", lambda ub: reg.store_blocks(ub, f32(), 5, every())),
    ("out_of_bounds", "index 256", lambda ub: reg.gather(f32(), ub, u32(256), every())),
    ("out_of_bounds", "index 4,294,967,295", lambda ub: reg.scatter(ub, f32(), u32(-1), every())),
    ("out_of_bounds", "index 1,024", lambda ub: reg.gather_b(f32(), ub, u32(1024), every())),
    ("out_of_bounds", "index 319", squeezing(stores=True, trips=5)),
    ("field_overflow", "16-bit field", lambda ub: next(reg.loop(65536))),
    ("field_overflow", "exceeds a register", lambda ub: reg.store(ub, f32(), 65)),
    ("field_overflow", "offset is 32", lambda ub: reg.mask_gen_with_reg_tensor(reg.MaskReg(), f32(), 32)),
    ("undefined_output", "store_unalign_post", unclosed_store),
    ("undefined_output", "moves on with 12 B", store_that_jumps),
    ("undefined_output", "read before it was written", lambda ub: reg.store_align(ub, RegTensor("f32"), every())),
    ("undefined_output", "read before it was written", lambda ub: reg.store_align(ub, f32(), reg.MaskReg())),
]
MISUSES = [
    ("reg.Counter", lambda ub: reg.update_mask("f32", 64)),
    ("reg.Cursor", lambda ub: reg.load_align(f32(), ub, step=64)),
    ("must be a MaskReg", lambda ub: reg.abs(f32(), f32(), f32())),
    ("not a register", lambda ub: reg.adds(f32(), f32(), f32(), every())),
    ("LoadDist", lambda ub: reg.load_align(f32(), ub, dist=reg.StoreDist.DIST_PACK_B32)),
]


@pytest.mark.parametrize(("kind", "words", "body"), FAULTS, ids=[words for _, words, _ in FAULTS])
def test_faults_name_their_cause_and_line(kind, words, body):
    finding = refusal(body)
    assert (finding.kind, words in finding.message) == (kind, True), finding
    assert any("registers" in location for location in finding.locations)


@pytest.mark.parametrize(("words", "body"), MISUSES, ids=[words for words, _ in MISUSES])
def test_operands_of_the_wrong_class(words, body):
    with pytest.raises(TypeError, match=words):
        launch(body, [np.zeros(64, np.float32)])


def test_tools_can_probe_for_names():
    assert not hasattr(reg, "sigmoid")
    assert not hasattr(reg, "__wrapped__")
    assert set(reg.__all__) <= dict(inspect.getmembers(reg)).keys()


@pytest.mark.parametrize(("pattern", "warns"), [("ALL", True), ("ALLF", False)])
def test_division_by_zero_warns_for_active_lanes(pattern, warns):
    run = launch(
        lambda ub: reg.div(u32(0), u32(1), u32(0), reg.create_mask("u32", reg.MaskPattern[pattern])),
        [np.zeros(8, "u4")],
    )
    assert any(finding.kind == "division_by_zero" for finding in run.findings) == warns


def test_every_operation_has_a_figure_or_a_stated_assumption():
    unit = load_device("950pr").vector
    listed = {name for group in unit.opcodes.values() for name in group.names.split()} | unit.sequences.keys()
    accesses = ("VLD", "VST", "VSLD", "VSST", "PLD", "PST", "VGATHER", "VSCATTER", "SLD", "SST", "MEMBAR")
    assert {row.opcode for row in TABLE.values() if row.opcode and not row.opcode.startswith(accesses)} <= listed


def test_every_call_of_real_kernels_exists(shared):
    with (shared / "reference" / "api_usage.csv").open() as rows:
        used = {row["api"].removeprefix("Reg::").lower() for row in csv.DictReader(rows) if row["level"] == "register"}
    assert used <= {re.sub("_", "", name) for name in reg.__all__}
