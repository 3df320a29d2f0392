"""C++ types as debug information describes them, without typedefs and qualifiers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["int", "unsigned", "bool", "float", "enum", "pointer", "array", "struct", "void"]


class Field(NamedTuple):
    name: str
    offset: int
    type: CType
    bits: int = 0
    """The width of a bit-field, which starts `bit_offset` bits into the byte at `offset`."""
    bit_offset: int = 0


@dataclass(eq=False)
class CType:
    kind: Kind
    name: str = ""
    size: int = 0
    target: CType | None = field(default=None, repr=False)
    """What a pointer points to, an array holds or an enum is stored as."""
    count: int = 0
    fields: tuple[Field, ...] = field(default=(), repr=False)
    """Those of base classes and anonymous members are listed as the struct's own."""
    enumerators: dict[str, int] = field(default_factory=dict, repr=False)
    has_methods: bool = False

    def path_to(self, offset: int, size: int = 0) -> str:
        """The member or element at a byte offset, such as `.queues[1]`. With `size`, the outermost that small."""
        if self.size <= size:
            return ""
        if self.kind == "array" and self.target and self.target.size:
            index, within = divmod(offset, self.target.size)
            return f"[{index}]{self.target.path_to(within, size)}"
        for member in self.fields:
            if member.offset <= offset < member.offset + member.type.size and not member.name.startswith("__"):
                return f".{member.name}{member.type.path_to(offset - member.offset, size)}"
        return ""
