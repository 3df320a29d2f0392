"""For vector functions that compute in f32, whichever float type their tensors have."""

from __future__ import annotations

from collections.abc import Iterator

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg
from perfmodel_kernels._tiling import LANES

ROUNDING = 2.0**-24
"""The relative error of one rounding to f32."""
SMALLEST_NORMAL = 2.0**-126

_WIDEN = reg.CastTrait(reg.RegLayout.ZERO)
_NARROW = reg.CastTrait(reg.RegLayout.ZERO, round_mode=ac.RoundMode.CAST_RINT)


def check_type(name: str, dtype: ac.DType) -> None:
    if dtype not in (ac.float32, ac.bfloat16, ac.float16):
        raise pm.InputError(f"{name} must be f32, bf16 or f16, not {dtype}")


def vectors(width: int) -> Iterator[tuple[int, reg.MaskReg]]:
    """A hardware loop over `width` elements, as `(column, mask)`."""
    remaining = reg.Counter(width)
    for vector in reg.loop(ac.ceil_div(width, LANES)):
        yield vector * LANES, reg.update_mask(ac.float32, remaining)


def constant(number: float) -> reg.RegTensor:
    value = reg.RegTensor(ac.float32)
    reg.duplicate(value, number)
    return value


def load(source: ac.Pointer, mask: reg.MaskReg, *, broadcast: bool = False) -> reg.RegTensor:
    """A register of elements, or with `broadcast`, one element in every lane."""
    value = reg.RegTensor(ac.float32)
    if source.dtype is ac.float32:
        reg.load_align(value, source, dist=reg.LoadDist.DIST_BRC_B32 if broadcast else reg.LoadDist.DIST_NORM)
    else:
        narrow = reg.RegTensor(source.dtype)
        reg.load_align(narrow, source, dist=reg.LoadDist.DIST_BRC_B16 if broadcast else reg.LoadDist.DIST_UNPACK_B16)
        reg.cast(value, narrow, mask, _WIDEN)
    return value


def store(target: ac.Pointer, value: reg.RegTensor, mask: reg.MaskReg) -> None:
    if target.dtype is ac.float32:
        reg.store_align(target, value, mask)
    else:
        narrow = reg.RegTensor(target.dtype)
        reg.cast(narrow, value, mask, _NARROW)
        reg.store_align(target, narrow, mask, dist=reg.StoreDist.DIST_PACK_B32)
