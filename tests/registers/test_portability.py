"""The same results on older x86 processors, and code for AArch64 that needs no runtime helpers."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import pytest

from perfmodel.engine.native.compiler import Target, assembly
from perfmodel.engine.vector.codegen import write_function
from perfmodel.engine.vector.table import TABLE
from perfmodel.engine.vector.table.accesses import LOADS, STORES
from perfmodel.engine.vector.table.casts import CASTS
from perfmodel.engine.vector.table.row import InstructionSettings
from perfmodel.model.vector.ir import Instruction

_FOLDER = Path(__file__).parent
_SAMPLE = [
    "test_arithmetic.py::test_compare[f16]",
    "test_arithmetic.py::test_multiply_add_rounds_once",
    "test_casts.py::test_exp_sub[f16-1]",
    "test_casts.py::test_every_rounding_layout_and_saturation[f16-f32]",
    "test_casts.py::test_control_bits_choose_saturation[0]",
    "test_casts.py::test_muls_cast[1-True]",
    "test_casts.py::test_every_input_of_narrow_types[e4m3]",
    "test_lanes.py::test_reductions[f32-False]",
    "test_accesses.py::test_mask_loads_and_stores",
]
_DIGEST = """
import zlib
import numpy as np
from perfmodel.ascendc import reg
from registers.harness import evaluate, full_masks, result_of
lanes = np.random.default_rng(0).uniform(0, 80, (1024, 64)).astype(np.float32)
calls = [lambda a, mask, call=call: result_of(call, "f32", a, mask) for call in (reg.exp, reg.log, reg.sqrt)]
print(zlib.crc32(np.array(evaluate(calls, [lanes], full_masks(1024)))))
"""


def python(*arguments, cpu):
    environment = {**os.environ, "PERFMODEL_CPU": cpu, "PYTHONPATH": str(_FOLDER.parent)}
    done = subprocess.run([sys.executable, *arguments], cwd=_FOLDER, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs an x86 processor")
@pytest.mark.parametrize("cpu", ["x86-64-v3", "x86-64-v2"])
def test_older_x86_processors(cpu):
    python("-m", "pytest", "-q", "-p", "no:cacheprovider", *_SAMPLE, cpu=cpu)
    assert python("-c", _DIGEST, cpu=cpu) == python("-c", _DIGEST, cpu="")


SIGNATURES = {
    "add sub mul max min abs_sub prelu and or xor shift_left shift_right": "v=vv",
    "div div_precise div_corrected div_exact": "v=vv",
    "merge merge_lane select permute histograms exp_sub": "v=vv",
    "mul_add_dst mul_dst_add": "v=vvv",
    "axpy": "v=vv#",
    "adds muls maxs mins leaky_relu shift_lefts shift_rights merge_scalar muls_cast": "v=v#",
    "arange broadcast duplicate": "v=#",
    "unwritten clear unsqueeze": "v=",
    "interleave deinterleave mull": "vv=vv",
    "add_c sub_c": "pv=vvp",
    "compare": "p=vv",
    "compares": "p=v#",
    "create_mask": "p=",
    "update_mask": "p=#",
    "move_mask": "p=####",
    "mask_from_register": "p=v",
    "mask_and mask_or mask_xor mask_select": "p=pp",
    "mask_not mask_move mask_pack mask_unpack": "p=p",
    "mask_interleave mask_deinterleave": "pp=pp",
    "load load_unaligned prime_unaligned load_mask restore_special": "v=#",
    "load_blocks": "v=##",
    "store store_mask": "=v#",
    "store_blocks": "=v##",
    "store_unaligned flush_unaligned store_mask_unaligned": "u=uv###",
    "store_squeezed": "uu=uuv#",
    "flush_squeezed": "uu=uu#",
    "gather gather_b": "v=v#",
    "scatter": "=vv#",
    "barrier scalar_barrier": "=",
    "scalar_load": "v=##",
    "scalar_store": "=v##",
    "save_special": "=v#",
    "transpose_blocks": "vv=vv",
    "merged_mask": "p=v#",
    "sort32": "v=vv",
    "load_window": "v=u###",
    "merge_windows": "vu=uvvv###",
}
"""Results, then sources and scalar operands. Other rows take one register and give one."""
_SIGNATURE = {name: signature for names, signature in SIGNATURES.items() for name in names.split()}
_TYPES = {"pack": ("u16", "u32"), "unpack": ("i32", "i16"), "muls_cast": ("f16", "f32"), "exp_sub": ("f32", "f16")}


def instruction(name, dtype, source=None, mode="", part=0, signature=None):
    results, _, operands = (signature or _SIGNATURE.get(name, "v=v")).partition("=")
    dst = tuple(f"v{at}" for at in range(len(results)))
    src = tuple(f"v{at}" for at in range(len(operands.strip("#"))))
    settings = InstructionSettings(operands.count("#"), saturate=dtype in ("f16", "u32"), part=part)
    return Instruction(name, "", dtype, dst, src, "v3", source, mode, 0, False, settings)


def variants(name):
    """Rows that compute are taken in each float type and in the widest integers, where helpers are likeliest."""
    types = [dtype for dtype in ("f32", "f16", "bf16", "u32", "i64") if dtype in TABLE[name].types]
    if name == "cast":
        return [instruction(name, to, source, (modes or ["rint"])[-1]) for (source, to), modes in CASTS.items()]
    if name in ("load", "store"):
        twice = {"deinterleave": "vv=#", "interleave": "=vv#"}
        return [instruction(name, "f32", None, mode, 4, twice.get(mode)) for mode in {"load": LOADS}.get(name, STORES)]
    if name == "transpose_blocks":
        return [instruction(name, dtype) for dtype in ("u8", "u16", "u32")]
    if name in _TYPES:
        return [instruction(name, *_TYPES[name])]
    if TABLE[name].tags is None or name.startswith("mask") or not types:
        return [instruction(name, (types or TABLE[name].types)[0], part=1)]
    mode = {"truncate": "round", "compare": "lt", "compares": "ne"}.get(name, "")
    return [instruction(name, dtype, mode=mode) for dtype in types]


@pytest.mark.parametrize("name", TABLE)
def test_every_row_compiles_for_aarch64(name):
    """Registers are loaded before and stored after, so that nothing is folded away."""
    target, shape = Target("aarch64-unknown-linux-gnu", "generic"), []
    for variant in variants(name):
        load, store = (instruction(access, "u32", None, "norm", 4)._replace(mask=None) for access in ("load", "store"))
        shape += [load._replace(dst=(register,)) for register in (*variant.src, variant.mask)]
        shape += [variant, *(store._replace(src=(register,)) for register in variant.dst)]
    text = assembly(write_function(tuple(shape), False, target), target)
    symbols = set(re.findall(r"^\s+bl?\s+([A-Za-z_]\w*)|:abs_g0_nc:([A-Za-z_]\w*)", text, re.MULTILINE))
    assert "vector_function:" in text
    called = {"".join(symbol) for symbol in symbols}
    assert called <= {"memcpy", "memmove", "memset"}
    assert "memcpy" in called or name != "store_unaligned", "the search must be able to find a call"
