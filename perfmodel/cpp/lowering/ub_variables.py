"""Where a kernel's `__ubuf__` variables lie: the static ones from address 0, and then the dynamic UB."""

from __future__ import annotations

from collections.abc import Collection

from perfmodel.cpp.ir.debug_info import DebugInfo
from perfmodel.cpp.ir.module import Module, decoded
from perfmodel.cpp.lowering.sites import UbVariable
from perfmodel.cpp.protocol import PointerKind, pointer_to, split_pointer
from perfmodel.model.vector.ir import BLOCK_BYTES


class UbLayout:
    def __init__(self, module: Module, info: DebugInfo, names: Collection[str], entry: str) -> None:
        """`entry` is the debug node of the kernel, whose line stands for that of an `extern` array."""
        self.variables: list[UbVariable] = []
        self.pointers: dict[str, int] = {}
        """Each variable is a tensor of its own, so that accesses are checked against its size."""
        self.static_bytes = 0
        found = [(name, module.variable(name)) for name in module.global_names if name in names]
        in_ub = [(name, variable) for name, variable in found if variable and module.ub_alignment(name)]
        for name, variable in sorted(in_ub, key=lambda each: each[1].initial is None):
            address = _rounded_up(self.static_bytes, max(module.ub_alignment(name) or 0, BLOCK_BYTES))
            size, node = variable.initial and variable.type.size, info.node(variable.debug).get("var", "")
            self.static_bytes = address + _rounded_up(size or 0, BLOCK_BYTES)
            site = str(info.frame(node or entry))
            self.variables.append(UbVariable(info.text(node, "name") or decoded(name[1:]), address, size, site))
            self.pointers[name] = pointer_to(PointerKind.UB, len(self.variables))

    def as_integer(self, pointer: int) -> int:
        """A constant pointer to UB becomes its real address."""
        region, number, offset = split_pointer(pointer)
        return (self.variables[number - 1].address if number else 0) + offset if region == PointerKind.UB else pointer


def _rounded_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
