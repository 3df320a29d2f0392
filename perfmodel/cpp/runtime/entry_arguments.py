"""Puts a launch's arguments into the memory that every core starts with."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from perfmodel.ascendc.global_tensor import GlobalAddress
from perfmodel.cpp.ir.c_types import CType
from perfmodel.cpp.lowering.sites import ARGUMENT_BYTES, EntryParameter, Executable, SourceVariable
from perfmodel.cpp.protocol import Mark, PointerKind, pointer_to
from perfmodel.model.dtypes import bfloat16, float16, float32
from perfmodel.model.errors import InputError

_FLOATS = {"float": float32, "_Float16": float16, "__bf16": bfloat16}


@dataclass(frozen=True)
class Bytes:
    """A struct, for a parameter that takes it by value or by pointer."""

    data: bytes
    absent: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """The offset and the size of each field that was not given. Using its value is bad input."""


def gm_pointer(address: GlobalAddress) -> int:
    """The word that stands for an address in a compiled kernel, as a list of tensors in GM must hold it."""
    return pointer_to(PointerKind.GM, address.array.index) + int(address.offset)


class StartingMemory:
    def __init__(self, executable: Executable, arguments: Sequence[Any]) -> None:
        if len(arguments) != len(executable.parameters):
            raise InputError(f"the kernel takes {len(executable.parameters)} arguments, not {len(arguments)}")
        self._bytes, self._shadows = bytearray(executable.image), bytearray(len(executable.image))
        self._variables = list(executable.variables)
        self.named = list(executable.source.variables)
        self.argument_names: dict[int, str] = {}
        """By their pointers, the arguments that are bytes and not arrays."""
        self.absent: list[list[str]] = []
        """For each mark of an absent field, the fields that have it. Only the last is shared."""
        slots = [self._slot(*pair) for pair in zip(executable.parameters, arguments, strict=True)]
        data, shadows = (b"".join(slot[part].ljust(ARGUMENT_BYTES, b"\0") for slot in slots) for part in range(2))
        self.arguments = self._add("the arguments", data, shadows)
        self.image = np.frombuffer(self._bytes + self._shadows, np.uint8)
        self.variables = np.array(self._variables, np.int64)

    def _add(self, name: str, data: bytes, shadows: bytes) -> int:
        self._variables.append((len(self._bytes), len(data), False, len(self.named)))
        self.named.append(SourceVariable(name, CType("void")))
        self._bytes += data
        self._shadows += shadows
        return pointer_to(PointerKind.PRIVATE, len(self._variables) - 1)

    def _slot(self, parameter: EntryParameter, argument: Any) -> tuple[bytes, bytes]:
        if isinstance(argument, Bytes):
            if parameter.kind == "struct":
                return argument.data[:ARGUMENT_BYTES], self._shadows_of(argument)[:ARGUMENT_BYTES]
            bits = self._add(parameter.name, argument.data, self._shadows_of(argument))
            self.argument_names[bits] = parameter.name
        elif isinstance(argument, GlobalAddress):
            bits = gm_pointer(argument)
        elif parameter.kind == "double":
            return struct.pack("<d", argument), b""
        else:
            bits = _FLOATS[parameter.kind].bits_of(argument) if parameter.kind in _FLOATS else int(argument or 0)
        return (bits % (1 << 64)).to_bytes(8, "little"), b""

    def _shadows_of(self, argument: Bytes) -> bytes:
        shadows = bytearray(len(argument.data))
        for name, (offset, size) in argument.absent.items():
            if Mark.ABSENT + len(self.absent) < Mark.UNKNOWN:
                self.absent.append([])
            self.absent[-1].append(name)
            shadows[offset : offset + size] = [Mark.ABSENT + len(self.absent) - 1] * size
        return bytes(shadows)
