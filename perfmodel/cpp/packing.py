"""Lays Python values out as the bytes of a C++ struct."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from perfmodel.cpp.ir.c_types import CType
from perfmodel.model.dtypes import bfloat16, float16, float32
from perfmodel.model.errors import InputError, unknown_name
from perfmodel.model.struct_values import fields_of, is_list
from perfmodel.model.torch_tensors import as_array


class Slot(NamedTuple):
    """A part of a struct."""

    path: str
    """How C++ reaches it from the struct, such as `.sizes[1]`."""
    type: CType
    first_bit: int
    bits: int
    holders: tuple[tuple[str, str], ...] = ()
    """The struct's name and the field's, at each step of the path."""

    def parts(self) -> Iterator[Slot]:
        """Its fields or its elements."""
        for each in self.type.fields:
            first, holders = (
                self.first_bit + 8 * each.offset + each.bit_offset,
                (*self.holders, (self.type.name, each.name)),
            )
            yield Slot(f"{self.path}.{each.name}", each.type, first, each.bits or 8 * each.type.size, holders)
        if self.type.kind == "array" and (element := self.type.target):
            for index in range(self.type.count):
                first = self.first_bit + 8 * element.size * index
                yield Slot(f"{self.path}[{index}]", element, first, 8 * element.size, self.holders)

    def numbers(self) -> Iterator[Slot]:
        if self.type.kind not in ("struct", "array"):
            yield self
        for part in self.parts():
            yield from part.numbers()


@dataclass
class Packed:
    data: bytearray
    left_out: list[Slot] = field(default_factory=list)
    given: list[Slot] = field(default_factory=list)

    def store(self, slot: Slot, bits: int) -> None:
        start, shift = divmod(slot.first_bit, 8)
        end = (slot.first_bit + slot.bits + 7) // 8
        mask = (1 << slot.bits) - 1 << shift
        word = int.from_bytes(self.data[start:end], "little") & ~mask | bits << shift & mask
        self.data[start:end] = word.to_bytes(end - start, "little")


def pack(value: Any, name: str, struct: CType) -> Packed:
    """An array's elements beyond those given are zero. Raises `InputError` for a value that does not fit."""
    packed = Packed(bytearray(struct.size))
    _fill(packed, Slot("", struct, 0, 8 * struct.size), value, name)
    return packed


def _fill(packed: Packed, slot: Slot, value: Any, name: str) -> None:
    kind, label = slot.type, name + slot.path
    value = as_array(value, label)
    if kind.kind == "struct":
        if (given := fields_of(value)) is None:
            raise InputError(f"'{label}' is a struct: give a dict or a dataclass, not {type(value).__name__}")
        parts = {part.holders[-1][1]: part for part in slot.parts()}
        for unknown in given.keys() - parts.keys():
            raise unknown_name(f"field of {kind.name}", unknown, parts)
        for key, item in given.items():
            _fill(packed, parts[key], item, name)
        packed.left_out += [part for key, part in parts.items() if key not in given]
    elif kind.kind == "array":
        if not is_list(value) or len(value) > kind.count:
            raise InputError(f"'{label}' must be a list of at most {kind.count} values, not {value!r}")
        for part, item in zip(slot.parts(), value, strict=False):
            _fill(packed, part, item, name)
    else:
        packed.store(slot, _bits_of(checked_number(value, label, kind, slot.bits), kind))
        packed.given.append(slot)


def checked_number(value: Any, name: str, kind: CType, bits: int = 0) -> Any:
    """A Python number that a variable of this type can hold."""
    plain = value.item() if isinstance(value, np.generic) else value
    if not isinstance(plain, Real if kind.kind == "float" else Integral):
        raise InputError(f"'{name}' must be a {'' if kind.kind == 'float' else 'whole '}number, not {value!r}")
    if kind.kind == "float":
        return float(plain)
    stored = kind.target if kind.kind == "enum" and kind.target else kind
    width, is_signed = 1 if kind.kind == "bool" else bits or 8 * kind.size, stored.kind == "int"
    if not 0 <= int(plain) + (is_signed << width - 1) < 1 << width:  # type: ignore[call-overload]
        described = "bool" if kind.kind == "bool" else f"{'i' if is_signed else 'u'}{width}"
        raise InputError(f"'{name}' is {plain}, which does not fit its type, {described}")
    return int(plain)  # type: ignore[call-overload]


def _bits_of(number: Any, kind: CType) -> int:
    if kind.kind != "float":
        return int(number)
    if kind.size == 8:
        return int(np.float64(number).view(np.uint64))
    return (float32 if kind.size == 4 else bfloat16 if kind.name == "__bf16" else float16).bits_of(number)
