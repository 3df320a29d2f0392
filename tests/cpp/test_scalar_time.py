"""What a kernel's own scalar code costs. Each expectation is worked out from the source and the device's figures."""

from enum import IntEnum

import numpy as np
import pytest
from cpp.support import load

import perfmodel as pm
from perfmodel.model.device import load_device

DEVICE = load_device()
SCALAR, TILES, STEPS = DEVICE.scalar, 50, 200
SOURCE = """#include "kernel_operator.h"
using namespace AscendC;
struct Tiling { uint32_t divisor, unused[30]; };
template <typename T> __aicore__ inline T Quotient(T a, T b) { return b ? a / b : a; }

struct Steps {
    uint32_t divisor, state = 0, block = 32, half = block / 2;
    __aicore__ inline Steps(uint32_t given) : divisor(given) {}
    __aicore__ inline uint32_t Run(int kind, uint32_t tile, uint32_t steps) {
        uint32_t sum = tile;
        if (kind == 1) for (uint32_t i = 0; i < steps; i++)
            sum += (sum + i) / divisor;
        if (kind == 2) for (uint32_t i = 0; i < steps; i++) sum += (uint64_t(sum) + i) / divisor;
        if (kind == 3) for (uint32_t i = 0; i < steps; i++) sum += Quotient(sum + i, divisor);
        if (kind == 4) for (uint32_t i = 0; i < steps; i++) sum += (sum + i) / divisor + (sum + i) % divisor;
        if (kind == 5) for (uint32_t i = 0; i < steps; i++) state += (state + i) / divisor;
        if (kind == 6) for (uint32_t i = 0; i < steps; i++) sum ^= i + Quotient(tile + 9, divisor);
        if (kind == 7) for (uint32_t i = 0; i < steps; i++) sum ^= i + steps / divisor;
        if (kind == 8) for (uint32_t i = 0; i < steps; i++) sum += Quotient(sum + i, 8u);
        if (kind == 9) for (uint32_t i = 0; i < steps; i++) { uint32_t dropped = (sum + i) / divisor; }
        if (kind == 10) for (uint32_t i = 0; i < steps; i++) sum += (sum + i) / half;
        return sum + state;
    }
};

__global__ void steps(GM_ADDR y, GM_ADDR tiling, int kind, uint32_t steps, uint32_t more, bool copies) {
    Steps work{((__gm__ Tiling*)tiling)->divisor};
    if (copies) { GET_TILING_DATA_WITH_STRUCT(Tiling, data, tiling); work.divisor = data.divisor; }
    GlobalTensor<uint32_t> out; out.SetGlobalBuffer((__gm__ uint32_t*)y + 8 * GetBlockIdx());
    LocalTensor<uint32_t> local(TPosition::VECOUT, 0, 8);
    for (uint32_t tile = 0; tile < 50; tile++)
        Duplicate(local, work.Run(kind, tile, steps + (GetBlockIdx() == 1) * more), 8);
    PipeBarrier<PIPE_ALL>();
    DataCopy(out, local, 8);
}"""
Kind = IntEnum(
    "Kind", "PLAIN WIDE IN_HELPER WITH_REMAINDER OF_MEMBER FOR_TILE FOR_LAUNCH BY_CONSTANT UNUSED BY_DEFAULT"
)


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    kernel = load(tmp_path_factory.mktemp("scalar_time"), SOURCE)

    def launch(kind=Kind.PLAIN, steps=STEPS, more=0, copies=False, **options):
        tiling = {"divisor": 7, "unused": [0] * 30}
        return pm.launch(kernel, np.zeros(32, np.uint32), tiling, int(kind), steps, more, copies, **options)

    return launch


@pytest.mark.parametrize(
    ("kind", "divisions"),
    [
        (Kind.PLAIN, TILES * STEPS),
        (Kind.WIDE, 2 * TILES * STEPS),
        (Kind.IN_HELPER, TILES * STEPS),
        (Kind.WITH_REMAINDER, TILES * STEPS),
        (Kind.OF_MEMBER, TILES * STEPS),
        (Kind.FOR_TILE, TILES),
        (Kind.FOR_LAUNCH, 1),
        (Kind.BY_CONSTANT, 0),
        (Kind.UNUSED, 0),
        (Kind.BY_DEFAULT, 0),
    ],
)
def test_only_the_divisions_that_a_compiler_would_leave_take_time(launch, tmp_path, kind, divisions):
    slower = tmp_path / "slower.toml"
    slower.write_text(f'format = 1\nextends = "950pr"\n[scalar]\ndivision_cycles = {SCALAR.division_cycles + 100}\n')
    before, after = (launch(kind, device=device).lines["scalar_us"].sum() for device in (DEVICE, slower))
    assert after - before == pytest.approx(DEVICE.microseconds(100 * divisions), abs=1e-6)


def test_the_diagnosis_names_the_scalar_unit_and_the_line_that_divides(launch):
    run, least = launch(), DEVICE.microseconds(TILES * STEPS * SCALAR.division_cycles)
    assert run.bound == "scalar" and least < run.task_us < 2 * least
    first = run.lines.iloc[0]
    assert (first["op"], first["source"].rpartition(":")[2]) == ("arithmetic", "12") and first["critical_us"] > least
    assert run.lines["critical_us"].sum() + run.bounds["critical_us"]["launch"] == pytest.approx(run.task_us)


def test_cores_are_timed_apart_only_where_their_scalar_work_differs_much(launch):
    alike, apart = (launch(more=more, cores=4) for more in (1, STEPS))
    assert [program.cores for program in alike.programs] == [[0, 1, 2, 3]]
    assert sorted(program.cores for program in apart.programs) == [[0, 2, 3], [1]]
    assert apart.task_us == pytest.approx(launch(steps=2 * STEPS, cores=4).task_us, rel=0.001)


def test_tiling_data_costs_time_where_the_kernel_copies_it(launch):
    figures, (by_pointer, copied) = DEVICE.launch, (launch(copies=copies).timeline.cycles for copies in (False, True))
    copying = figures.tiling_cycles + 2 * figures.tiling_line_cycles
    assert copied - by_pointer == pytest.approx(copying - SCALAR.cache_miss_cycles, abs=10)


def test_cold_code_costs_the_same_however_often_it_runs(launch):
    short, long = (
        launch(steps=steps).timeline.cycles - launch(steps=steps, code_start="warm").timeline.cycles
        for steps in (STEPS, 5 * STEPS)
    )
    assert short == pytest.approx(long) and short > DEVICE.launch.argument_cycles
