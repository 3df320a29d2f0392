"""What a kernel's vector calls cost beyond their plain instructions: indices, sequences, order and cold code."""

import numpy as np
import pytest

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

UNIT = pm.load_device("950pr").vector
GATHERS = 16


def tensors(dtype, *counts):
    return [ac.LocalTensor(dtype, ac.TPosition.VECCALC, 32768 * at, count) for at, count in enumerate(counts)]


def vector_cycles(run):
    return pm.compare(run, run)["run"]["aiv_vec_time(us)"] * run.device.chip.clock_mhz


@ac.vector_function
def gather_columns(dst, table, indices):
    data, index, every_lane = reg.RegTensor(ac.uint32), reg.RegTensor(ac.uint32), reg.create_mask(ac.uint32)
    reg.load_align(index, indices)
    for column in reg.loop(GATHERS):
        reg.gather(data, table, index, every_lane)
        reg.store_align(dst + 64 * column, data, every_lane)


def gathering(given, pitch):
    """With a pitch the kernel makes its own indices, and otherwise it loads them."""
    dst, table, indices = tensors(ac.uint32, 64 * GATHERS, 8192, 64)
    ac.duplicate(table, 0, 8192)
    if pitch:
        ac.create_vec_index(signed := indices.reinterpret_cast(ac.int32), 0, 64)
        ac.muls(signed, signed, pitch, 64)
    else:
        (source := ac.GlobalTensor()).set_global_buffer(given, 64)
        ac.data_copy(indices, source, 64)
        ac.pipe_barrier(ac.PipeID.PIPE_ALL)
    gather_columns(dst, table, indices)


def passes_of(indices=None, pitch=0, **options):
    given = np.zeros(64, np.uint32) if indices is None else np.array(indices, np.uint32)
    row = pm.launch(gathering, given, pitch, **options).functions.set_index("function").loc["gather_columns"]
    return 1 + row["bank_conflicts"] // (GATHERS * UNIT.accesses.strided_interval)


@pytest.mark.parametrize("data", [True, False])
@pytest.mark.parametrize(("pitch", "passes"), [(1, 1), (65, 2), (16, 16), (64, 64)])
def test_a_gather_takes_a_pass_for_each_word_in_its_fullest_sub_bank(pitch, passes, data):
    assert passes_of(pitch=pitch, data=data) == passes


def test_indices_from_data_count_where_there_is_data():
    three_rows = [64 * (lane % 3) for lane in range(64)]
    assert passes_of(three_rows) == 3
    assert passes_of(three_rows, data=False) == UNIT.accesses.unknown_index_passes


def cycles_for_each_register(call, dtype, sources, **options):
    def kernel():
        dst, *operands = tensors(dtype, *[4096] * (1 + sources))
        call(dst, *operands, **options, count=4096)

    return pm.launch(kernel, data=False).functions.cycles.max() / 64


@pytest.mark.parametrize(
    ("call", "dtype", "sources", "options", "instructions"),
    [
        (ac.div, ac.float32, 2, {"algo": ac.DivAlgo.PRECISION_0ULP_FTZ_TRUE}, 30),
        (ac.div, ac.float32, 2, {"algo": ac.DivAlgo.PRECISION_1ULP_FTZ_FALSE}, 65),
        (ac.div, ac.float32, 2, {"algo": ac.DivAlgo.PRECISION_0ULP_FTZ_FALSE}, 95),
        (ac.sqrt, ac.float32, 1, {"algo": ac.SqrtAlgo.FAST_INVERSE}, 21),
        (ac.div, ac.int64, 2, {}, 105),
        (ac.div, ac.uint64, 2, {}, 105),
        (ac.max, ac.int64, 2, {}, 7),
    ],
)
def test_a_sequence_costs_its_instructions(call, dtype, sources, options, instructions):
    """The counts are those on the two execution ports. No instruction waits longer than about four cycles."""
    assert instructions / 2 < cycles_for_each_register(call, dtype, sources, **options) < 2.5 * instructions


def test_a_sequence_in_a_device_file(tmp_path):
    def cycles(stages):
        (file := tmp_path / "chip.toml").write_text(f'extends = "950pr"\n[vector.sequences]\nVEXP = {stages}\n')
        return pm.explain_vector_function([{"op": "VEXP", "dst": ["y"], "src": ["x"]}], device=file).time.cycles

    # Four additions take two cycles on two ports, and a multiplication's result is ready after four.
    assert cycles(["4*VADD", "VMUL"]) - cycles(["VADD"]) == 1 + 4
    with pytest.raises(pm.InputError, match="not an opcode such as"):
        cycles(["VADD*2"])


def two_calls(is_dependent):
    first, second, third = tensors(ac.float32, 512, 512, 512)
    ac.exp(second, first, 512)
    ac.exp(third, second if is_dependent else first, 512)


def test_less_of_a_function_is_hidden_if_it_loads_the_last_one_s_results():
    dependent, independent = (pm.launch(two_calls, each, data=False, code_start="warm") for each in (True, False))
    waited = vector_cycles(dependent) - vector_cycles(independent)
    assert waited == pytest.approx(UNIT.overlap_cycles - UNIT.dependent_overlap_cycles)


def test_cold_code_is_fetched_once():
    def kernel():
        dst, src = tensors(ac.float32, 4096, 4096)
        for count in (4096, 4096, 2048):
            ac.exp(dst, src, count)

    cold, warm = (vector_cycles(pm.launch(kernel, data=False, code_start=state)) for state in ("cold", "warm"))
    assert cold - warm == pytest.approx(5 * UNIT.cold_fetch_cycles)  # The loop, a mask, a load, exp and a store.


@pytest.mark.parametrize("cols", [3, 20, 32, 48])
def test_rows_that_fit_in_a_register_take_about_a_cycle_each(cols):
    def kernel():
        matrix, column = tensors(ac.float32, 128 * cols, 128)
        ac.adv.reduce_sum(column, matrix, (128, cols), pattern=ac.adv.ReducePattern.AR, is_reuse_source=True)
        if cols >= 32:
            ac.broadcast(matrix, column, (128, cols), (128, 1))
            ac.broadcast(matrix, column, (128, cols), (1, cols))

    assert pm.launch(kernel, data=False).functions.cycles.between(128, 2 * 128).all()
