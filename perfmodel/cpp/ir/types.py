"""LLVM's types, laid out as on x86-64, the target that every kernel is compiled for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal


@dataclass(frozen=True, eq=False)
class Type:
    kind: Literal["int", "float", "pointer", "array", "vector", "struct", "other"]
    name: str = ""
    bits: int = 0
    size: int = 0
    """In bytes, with the padding that it has in an array."""
    alignment: int = 1
    parts: tuple[Type, ...] = ()
    """A struct's members, or the one element type of an array or a vector."""
    offsets: tuple[int, ...] = ()
    count: int = 0
    address_space: int = 0

    def part(self, index: int) -> tuple[int, Type]:
        """The byte offset and the type of a member or an element."""
        if self.kind == "struct":
            return self.offsets[index], self.parts[index]
        return index * self.parts[0].size, self.parts[0]

    @cached_property
    def scalars(self) -> tuple[tuple[int, Type], ...]:
        """The numbers and pointers that a value of this type consists of, each with its byte offset."""
        if self.kind in ("int", "float", "pointer"):
            return ((0, self),)
        parts = map(self.part, range(self.count))
        return tuple((start + offset, scalar) for start, part in parts for offset, scalar in part.scalars)


def _round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def _power_of_two(size: int) -> int:
    return 1 << max(size - 1, 0).bit_length()


@cache
def integer(bits: int) -> Type:
    size = (bits + 7) // 8
    alignment = min(_power_of_two(size), 16)
    return Type("int", f"i{bits}", bits, _round_up(size, alignment), alignment)


@cache
def pointer(address_space: int = 0) -> Type:
    return Type("pointer", "ptr", 64, 8, 8, address_space=address_space)


@cache
def array(element: Type, count: int) -> Type:
    return Type("array", size=element.size * count, alignment=element.alignment, parts=(element,), count=count)


@cache
def vector(element: Type, count: int) -> Type:
    size = _power_of_two(element.size * count)
    return Type("vector", bits=element.bits * count, size=size, alignment=size, parts=(element,), count=count)


def struct(members: Sequence[Type], *, packed: bool) -> Type:
    offsets, end = [], 0
    for member in members:
        offsets.append(end if packed else _round_up(end, member.alignment))
        end = offsets[-1] + member.size
    alignment = 1 if packed else max((member.alignment for member in members), default=1)
    size, parts = _round_up(end, alignment), tuple(members)
    return Type("struct", size=size, alignment=alignment, parts=parts, offsets=tuple(offsets), count=len(parts))


_FLOAT_SIZES = {"half": (16, 2), "bfloat": (16, 2), "float": (32, 4), "double": (64, 8), "x86_fp80": (80, 16)}
NAMED = {name: Type("float", name, bits, size, size) for name, (bits, size) in _FLOAT_SIZES.items()} | {
    "fp128": Type("float", "fp128", 128, 16, 16),
    **{name: Type("other", name) for name in ("void", "label", "metadata", "opaque", "token")},
}
VOID = NAMED["void"]
