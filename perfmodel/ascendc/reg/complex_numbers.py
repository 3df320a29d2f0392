"""Arithmetic on complex numbers. The device has no instructions for it, so it is done on their two parts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.enums import CMPMODE
from perfmodel.ascendc.reg.emit import arithmetic_saturates, common_type, emit
from perfmodel.ascendc.reg.lanes import deinterleave, duplicate, interleave, select
from perfmodel.ascendc.reg.masks import compare, compares, mask_pack
from perfmodel.ascendc.reg.registers import MaskReg, RegTensor
from perfmodel.model.dtypes import DType

_Parts = tuple[RegTensor, RegTensor]


class _RealLanes:
    """Operations on one part's type under one mask. Each gives a new register."""

    def __init__(self, dtype: DType, mask: MaskReg, rows: Mapping[str, str]) -> None:
        self.dtype, self.mask, self._rows = dtype, mask, rows

    def __call__(self, name: str, *sources: RegTensor) -> RegTensor:
        result = RegTensor(self.dtype)
        row = self._rows.get(name, name)
        emit(row, self.dtype, (result,), sources, self.mask, saturate=arithmetic_saturates(self.dtype))
        return result

    def either(self, condition: MaskReg, if_set: RegTensor, if_clear: RegTensor) -> RegTensor:
        result = RegTensor(self.dtype)
        select(result, if_set, if_clear, condition)
        return result


def _product(do: _RealLanes, a: RegTensor, b: RegTensor, c: RegTensor, d: RegTensor) -> _Parts:
    return do("sub", do("mul", a, c), do("mul", b, d)), do("add", do("mul", b, c), do("mul", a, d))


def _quotient(do: _RealLanes, a: RegTensor, b: RegTensor, c: RegTensor, d: RegTensor) -> _Parts:
    """(a + bi) / (c + di) by Smith's method, which scales by the divisor's larger part so as not to overflow."""
    size_c, size_d, one = do("abs", c), do("abs", d), RegTensor(do.dtype)
    c_is_larger, is_zero = MaskReg(), MaskReg()
    compare(c_is_larger, size_c, size_d, do.mask, CMPMODE.GE)
    compares(is_zero, size_c, 0, c_is_larger, CMPMODE.EQ)
    duplicate(one, 1)
    # Like the vendor's library, it works out both cases for every lane, so that it takes as long.
    by_d, by_c = do("div", c, d), do("div", d, c)
    scale_d = do("div", one, do("add", d, do("mul", c, by_d)))
    scale_c = do("div", one, do("add", c, do("mul", d, by_c)))
    reals = do("add", a, do("mul", b, by_c)), do("add", do("mul", a, by_d), b)
    imaginaries = do("sub", b, do("mul", a, by_c)), do("sub", do("mul", b, by_d), a)
    real, imaginary = (
        do.either(c_is_larger, do("mul", if_c, scale_c), do("mul", if_d, scale_d))
        for if_c, if_d in (reals, imaginaries)
    )
    return (
        do.either(is_zero, do("div", a, size_c), real),
        do.either(is_zero, do("div", b, size_d), imaginary),
    )


_FORMULAS: dict[str, Callable[..., _Parts]] = {
    "add": lambda do, a, b, c, d: (do("add", a, c), do("add", b, d)),
    "sub": lambda do, a, b, c, d: (do("sub", a, c), do("sub", b, d)),
    "mul": _product,
    "div": _quotient,
}
_WITH_SCALAR = {"adds": "add", "muls": "mul"}


def compute_complex(
    name: str, dst: RegTensor, sources: tuple[RegTensor, ...], mask: MaskReg, scalar: Any, row: str
) -> None:
    """`row` is what the call would be on one part. So a division's precision holds for each of its real divisions."""
    dtype, rows = common_type(name, *sources), {name: row}
    assert dtype.part is not None
    if name in _WITH_SCALAR:
        name, sources = _WITH_SCALAR[name], (*sources, RegTensor(dtype, sources[0].trait))
        duplicate(sources[1], scalar)
    if name not in (*_FORMULAS, "abs") or common_type(name, dst) is not (dtype.part if name == "abs" else dtype):
        offered = ", ".join([*_FORMULAS, *_WITH_SCALAR])
        raise unsupported(
            f"on {dtype} there are only reg.{offered}, and abs into {dtype.part}; not {name} into {dst.dtype}"
        )
    if not sources[0].high:
        mask, by_element = MaskReg(), mask
        mask_pack(mask, by_element)
    do = _RealLanes(dtype.part, mask, rows)
    parts = [part for source in sources for part in _parts_of(source, dtype.part)]
    if name == "abs":
        dst.assign(do("sqrt", do("add", *(do("mul", part, part) for part in parts))))
        return
    results = _FORMULAS[name](do, *parts)
    if dst.high:
        for register, result in zip(dst.reg, results, strict=True):
            register.assign(result)
    else:
        interleave(dst.view(dtype.part), RegTensor(dtype.part), *results)


def _parts_of(numbers: RegTensor, part: DType) -> list[RegTensor]:
    """The two-register form holds them apart already. In one register they alternate."""
    if numbers.high:
        return [register.view(part) for register in numbers.reg]
    parts = [RegTensor(part), RegTensor(part)]
    deinterleave(parts[0], parts[1], numbers.view(part), numbers.view(part))
    return parts
