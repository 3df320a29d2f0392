"""A launch's Python arguments as the values that a C++ kernel declares."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from perfmodel.ascendc.global_tensor import GlobalAddress
from perfmodel.cpp.compiled import CompiledKernel
from perfmodel.cpp.ir.c_types import CType
from perfmodel.cpp.packing import Packed, Slot, checked_number, pack
from perfmodel.cpp.runtime.launch import Bytes
from perfmodel.model.errors import InputError
from perfmodel.model.struct_values import fields_of

Defaults = Callable[[str, Sequence[Slot]], dict[str, int]]
"""Takes a struct's name and the parts of it that were left out, and gives the bits of those that have a default."""

RAW = bytes | bytearray | memoryview


def argument(value: Any, name: str, kind: CType, compiled: CompiledKernel, defaults: Defaults) -> Any:
    if kind.kind not in ("pointer", "struct"):
        return checked_number(value, name, kind)
    declared = kind if kind.kind == "struct" else kind.target if kind.target and kind.target.kind == "struct" else None
    if isinstance(value, RAW):
        return _padded(bytes(value), [declared] if declared else list(compiled.interface.tiling_structs.values()))
    if kind.kind == "struct" or fields_of(value) is not None:
        structs = {_qualified(declared, compiled): declared} if declared else _structs_for(value, name, compiled)
        return _as_struct(value, name, structs, defaults)
    if value is None and "workspace" in name.lower().replace("_", ""):
        return Bytes(b"")  # A launch always has a workspace, so it is never a null pointer.
    if value is None or isinstance(value, GlobalAddress):
        return value
    raise InputError(f"'{name}' is a pointer: give a NumPy array, tiling data or None, not {type(value).__name__}")


def _padded(data: bytes, structs: list[CType]) -> Bytes:
    """A kernel copies a whole struct even where the host fills only the start of it."""
    missing = max((struct.size for struct in structs), default=0) - len(data)
    return (
        Bytes(data + bytes(missing), {f"byte {len(data)} or later": (len(data), missing)})
        if missing > 0
        else Bytes(data, {})
    )


def _qualified(struct: CType, compiled: CompiledKernel) -> str:
    return next((name for name, each in compiled.all_structs.items() if each.name == struct.name), struct.name)


def _structs_for(value: Any, name: str, compiled: CompiledKernel) -> dict[str, CType]:
    """The structs that the kernel reads and that have the fields given. If there is none, the nearest."""
    given = set(fields_of(value) or ())

    def unknown(struct: CType) -> int:
        return len(given - {field.name for field in struct.fields})

    if structs := compiled.interface.tiling_structs:
        fewest = min(map(unknown, structs.values()))
        return {name: struct for name, struct in structs.items() if unknown(struct) == fewest}
    # The kernel casts the pointer itself. Its own classes may have members of the same names, but also have methods.
    ranks = {
        name: (unknown(struct), "tiling" not in name.lower(), struct.has_methods)
        for name, struct in compiled.all_structs.items()
        if unknown(struct) < len(given)
    }
    if not ranks:
        raise InputError(f"the kernel has no struct with the fields of '{name}': give it as bytes or a NumPy array")
    return {name: compiled.all_structs[name] for name, rank in ranks.items() if rank == min(ranks.values())}


def _as_struct(value: Any, name: str, structs: dict[str, CType], defaults: Defaults) -> Bytes:
    layouts = {struct: pack(value, name, kind) for struct, kind in structs.items()}
    if len({tuple(slot[:1] + slot[2:4] for slot in packed.given) for packed in layouts.values()}) > 1:
        raise InputError(f"'{name}' fits {' and '.join(layouts)}, which lay it out differently: give it as bytes")
    struct = max(layouts, key=lambda each: structs[each].size)
    packed = layouts[struct]
    return _with_defaults(packed, defaults(struct, packed.left_out) if packed.left_out else {})


def _with_defaults(packed: Packed, default_bits: dict[str, int]) -> Bytes:
    """Whatever shares its bytes with a field that was given, as in a union, is neither filled nor missing."""
    taken, absent = bytearray(8 * len(packed.data)), {}
    for slot in packed.given:
        taken[slot.first_bit : slot.first_bit + slot.bits] = b"\1" * slot.bits
    waiting = packed.left_out[::-1]
    while waiting:
        slot = waiting.pop()
        is_free = taken.find(1, slot.first_bit, slot.first_bit + slot.bits) < 0
        if slot.path in default_bits and is_free:
            packed.store(slot, default_bits[slot.path])
        elif slot.type.kind == "struct" or any(number.path in default_bits for number in slot.numbers()):
            waiting += list(slot.parts())[::-1]
        elif is_free and slot.bits == 8 * slot.type.size:
            absent[slot.path[1:]] = (slot.first_bit // 8, slot.type.size)
    return Bytes(bytes(packed.data), absent)
