"""Kernels of our own against what is published for the 910B. The library operators' cases need their checkouts."""

import json
from statistics import fmean

import numpy as np
import pandas as pd
import pytest

import perfmodel as pm
from perfmodel import ascendc as ac

MIB = 1 << 20


@pytest.fixture(scope="module")
def errors_of(shared):
    cases = json.loads((shared / "reference" / "operator_cases.json").read_text(encoding="utf-8"))["cases"]
    measured = {case["id"]: case["measured"] for case in cases}
    return lambda times, figure="task_us": [abs(us / measured[id][figure] - 1) for id, us in times.items()]


@pytest.fixture(scope="module")
def curves(shared):
    return pd.read_csv(shared / "reference" / "curves_910b.csv").fillna("").groupby(["chip", "operation", "dtype"])


def launched(kernel, *arguments, l2_start="empty", **options):
    """These kernels only move bytes about, so their copies may race, and store what was never written."""
    try:
        return pm.launch(kernel, *arguments, device="910b1", data=False, l2_start=l2_start, **options)
    except pm.KernelError as error:
        assert {finding.kind for finding in error.findings} <= {"race", "undefined_output"}
        return error.run


def in_ub(dtype, address=0):
    return ac.LocalTensor(dtype, ac.TPosition.VECCALC, 0, 192 * 1024 // dtype.size)[address // dtype.size :]


def busy_cycles(run, pipe):
    return run.pipes[f"aiv_{pipe}_time(us)"][0] * run.device.chip.clock_mhz


def test_the_add_ladder(errors_of):
    steps = {2: (4096, 1, False), 3: (16384, 1, False), 4: (16384, 2, False), 5: (16384, 2, True)}
    same = {"op": "add", "dtype": "f16", "count": 64 * MIB, "device": "910b1", "data": False, "l2_start": "empty"}
    times = {
        f"add_a2_{step}": pm.run("binary", tile=tile, buffers=buffers, bypass_l2=bypass, **same).task_us
        for step, (tile, buffers, bypass) in steps.items()
    }
    assert fmean(errors_of(times)) < 0.06
    assert times["add_a2_2"] > times["add_a2_4"] > times["add_a2_5"]


def read_tiles(x, width, tile_rows, tile_width, first_rows, bypass):
    source, tile = ac.GlobalTensor(x), in_ub(ac.float16)
    if bypass:
        source.set_l2_cache_hint(ac.CacheMode.CACHE_MODE_DISABLE)
    for row in first_rows(ac.get_block_idx()):
        for column in range(0, width, tile_width):
            length = min(tile_width, width - column)
            params = ac.DataCopyExtParams(tile_rows, 2 * length, 2 * (width - length))
            ac.data_copy_pad(tile, source[row * width + column :], params)


def test_strided_reads(errors_of):
    def own_rows(core):
        return [256 * core + 64 * tile for tile in range(4)]

    shapes = {
        "64x1024": (12288, 64, 1024, own_rows, False),
        "unaligned": (12287, 64, 1024, own_rows, False),
        "shared_same": (512, 128, 64, lambda core: [128 * tile for tile in range(48)], True),
        "shared_rotated": (512, 128, 64, lambda core: [128 * ((core + tile) % 48) for tile in range(48)], True),
    }
    x = np.empty(12288 * 12288, np.float16)
    times = {f"read_a2_{name}": launched(read_tiles, x, *shape, cores=48).task_us for name, shape in shapes.items()}
    assert max(errors_of(times)) < 0.14


def test_bank_conflicts(errors_of):
    def adds(result, second):
        for _ in range(50):
            ac.add(in_ub(ac.float32, result), in_ub(ac.float32), in_ub(ac.float32, second), 4096)

    places = {1: (0x20000, 0x10100), 2: (0x10000, 0x4000), 4: (0x4000, 0x10100), 5: (0x4020, 0x10100)}
    times = {f"ub_bank_a2_{n}": 20 * launched(adds, *at).pipes["aiv_vec_time(us)"][0] for n, at in places.items()}
    assert max(errors_of(times, "vec_us")) < 0.04


CALLS = {
    "VABS": lambda y, a, b, count, repeats: ac.abs(y, a, count),
    "VADDS": lambda y, a, b, count, repeats: ac.adds(y, a, 1, count),
    "VECTORDUP": lambda y, a, b, count, repeats: ac.duplicate(y, 1, count),
    "VEXP": lambda y, a, b, count, repeats: ac.exp(y, a, count),
    "VLN": lambda y, a, b, count, repeats: ac.ln(y, a, count),
    "VSQRT": lambda y, a, b, count, repeats: ac.sqrt(y, a, count),
    "VRSQRT": lambda y, a, b, count, repeats: ac.rsqrt(y, a, count),
    "VSUB": lambda y, a, b, count, repeats: ac.sub(y, a, b, count),
    "VDIV": lambda y, a, b, count, repeats: ac.div(y, a, b, count),
    "VAXPY": lambda y, a, b, count, repeats: ac.axpy(y, a, 2, count),
    "VMLA": lambda y, a, b, count, repeats: ac.mul_add_dst(y, a, b, count),
    "VCADD": lambda y, a, b, count, repeats: ac.whole_reduce_sum(y, a, count // repeats, repeats, 1, 1, 8),
    "VCMAX": lambda y, a, b, count, repeats: ac.whole_reduce_max(y, a, count // repeats, repeats, 1, 1, 8),
    "VCGADD": lambda y, a, b, count, repeats: ac.block_reduce_sum(y, a, repeats, count // repeats, 1, 1, 8),
}


@pytest.mark.parametrize("dtype", [ac.float16, ac.float32], ids=str)
def test_the_curves_of_opcodes(curves, dtype):
    """The curves leave out the latency, and their sources lie a multiple of 512 B apart."""

    def kernel(name, count):
        tensors = (in_ub(dtype, address) for address in (0x20000, 0, 0x10000))
        CALLS[name](*tensors, count, count * dtype.size // 256)

    for name in CALLS:
        key = next(key for key in curves.groups if key[1] == name and set(key[2].split()) == {str(dtype)})
        curve = curves.get_group(key)
        for count, rate in curve[curve["size"] * dtype.size % 2048 == 0][["size", "value"]].values[:2]:
            run = launched(kernel, name, int(count))
            cycles = busy_cycles(run, "vec") - run.device.repeat_unit.latency
            assert cycles == pytest.approx(count * dtype.size / rate, rel=0.12), (name, count)


def copy_ratios(curve, pipe, l2_start):
    """The model's cycles over the curve's, by KiB."""

    def kernel(x, count):
        tensors = in_ub(ac.uint8), ac.GlobalTensor(x)
        ac.data_copy(*(tensors if pipe == "mte2" else tensors[::-1]), count)

    ratios = {}
    for kib, rate in curve[curve["size"] < 192][["size", "value"]].values[:: len(curve) // 12]:
        run = launched(kernel, np.empty(MIB, np.uint8), int(kib) * 1024, l2_start=l2_start)
        ratios[kib] = busy_cycles(run, pipe) / (kib * 1024 * 1850e6 / (rate * 2**30))
    return pd.Series(ratios)


def test_the_curves_of_copies(curves):
    stores, hits = curves.get_group(("910b1", "UB_TO_GM", "")), curves.get_group(("910b3", "GM_TO_UB", ""))
    assert abs(copy_ratios(stores, "mte3", "empty") - 1).mean() < 0.18
    assert abs(copy_ratios(hits, "mte2", "inputs") - 1).mean() < 0.13


def test_the_slower_curve_of_loads_lies_between_hits_and_misses(curves):
    """Its source does not say what L2 held."""
    curve = curves.get_group(("910b1", "GM_TO_UB", ""))
    hits, misses = (copy_ratios(curve, "mte2", start) for start in ("inputs", "empty"))
    assert hits.max() < 1 < misses.min()
    assert misses[misses.index > 96].max() < 1.17
