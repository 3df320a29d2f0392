"""Runs the kernels that a program launches. `cpp/programs/runtime/program.h` describes each launch."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

from perfmodel.api.launch_shapes import LaunchShape
from perfmodel.api.programs.memory import DeviceBuffer, DeviceMemory
from perfmodel.api.results import Run
from perfmodel.api.sequences import DeviceState
from perfmodel.ascendc.global_tensor import GlobalAddress
from perfmodel.cpp.kernel import SourceKernel
from perfmodel.cpp.source.compiling import OverloadedEntry
from perfmodel.cpp.source.request import KernelSource
from perfmodel.cpp.toolchain import CompileError
from perfmodel.model.dtypes import as_dtype, uint8
from perfmodel.model.errors import InputError, KernelError, fault
from perfmodel.model.thread_calls import MOST_BLOCKS

MOST_LAUNCHES = 2_000

_ELEMENT_TYPES = {"half": "f16", "bfloat16_t": "bf16", "float": "f32", "signed char": "i8"} | {
    f"{sign}{name}": f"{sign[:1] or 'i'}{bits}"
    for sign in ("", "unsigned ")
    for name, bits in (("short", 16), ("int", 32), ("long", 64), ("long long", 64))
}
_PARAMETER_TYPES = re.compile(r"\((?:[^()]|\([^()]*\))*\)$")


def _sizes(given: Any) -> tuple[int, ...]:
    """Of a `dim3` or a number. A null pointer counts as zero."""
    return tuple(given) if type(given) is list else (given if type(given) is int else 0,)


def _grid_configuration(entry: str, configuration: list[Any]) -> LaunchShape:
    blocks, threads, (dynamic_ub, *_), *_ = map(_sizes, (*configuration, 0, 0))
    if not (0 < prod(blocks) <= MOST_BLOCKS and min(*blocks, *threads) > 0):
        message = f"{entry} is launched with {prod(blocks):,} blocks of {prod(threads):,} threads"
        raise fault("block_dim", f"{message}; a grid has from 1 to {MOST_BLOCKS:,} blocks, and each needs a thread")
    return LaunchShape(blocks, threads, dynamic_ub)


class Launches:
    def __init__(self, sources: Sequence[KernelSource], memory: DeviceMemory, state: DeviceState) -> None:
        self.runs: list[Run] = []
        self.stopped: str | None = None
        """The kernel of a launch that could not run to its end."""
        self._sources, self._memory, self._state = sources, memory, state
        self._kernels: dict[tuple[int, str], SourceKernel] = {}

    def launch(
        self, site: str, configuration: list[Any], source: int, local_type: str, arguments: list[Any]
    ) -> list[DeviceBuffer]:
        """Returns the buffers that it stored to. Raises `KernelError` if it could not run to its end."""
        if len(self.runs) == MOST_LAUNCHES:
            raise InputError(f"the program launches more kernels than the limit of {MOST_LAUNCHES:,}")
        function = local_type.replace("(anonymous namespace)::", "").removeprefix("void ").rpartition("::")[0]
        entry = _PARAMETER_TYPES.sub("", function)
        try:
            kernel = self._kernel(source, entry, function[len(entry) :])
            configure = _grid_configuration if kernel.snapshot.is_pure_simt else self._configured
            shape = configure(entry, configuration)
            run = self._run(entry, kernel, shape, arguments)
        except KernelError as error:
            self.stopped = entry
            findings = [replace(each, locations=(*each.locations, site)) for each in error.findings]
            raise KernelError(findings) from None
        run.name = entry
        run.parameters |= {"dynamic_ub_bytes": shape.dynamic_ub_bytes} if shape.dynamic_ub_bytes else {}
        self.runs.append(run)
        return [self._memory.buffers[array.index] for array in run.accesses.written_arrays(run.arrays)]

    def _kernel(self, source: int, entry: str, parameter_types: str) -> SourceKernel:
        if (key := (source, entry + parameter_types)) not in self._kernels:
            device = self._state.options.device
            kernel = SourceKernel(replace(self._sources[source], entry=entry), device)
            try:
                kernel.findings(device)
            except (CompileError, OverloadedEntry) as error:
                if isinstance(error, CompileError) and "<overloaded function type>" not in error.output:
                    raise
                # An entry has to be a name, and this one is a reference to the overload with these parameters.
                chosen = f"std::integral_constant<void (&){parameter_types}, {entry}>::value"
                kernel = SourceKernel(replace(self._sources[source], entry=chosen), device)
            self._kernels[key] = kernel
        return self._kernels[key]

    def _run(self, entry: str, kernel: SourceKernel, shape: LaunchShape, arguments: list[Any]) -> Run:
        names = list(kernel.__signature__.parameters)
        if len(names) != len(arguments):
            raise InputError(f"{entry} has {len(arguments)} parameters on the host, and {len(names)} on the device")
        values = [self._value(entry, *pair) for pair in zip(names, arguments, strict=True)]
        arrays = {buffer: buffer.as_array() for buffer in self._memory.buffers}
        passed = [GlobalAddress(arrays[each[0]], None, each[1]) if type(each) is tuple else each for each in values]
        blocks = {array: buffer.block for buffer, array in arrays.items()}
        run = self._state.execute(kernel, passed, blocks, shape)
        run.parameters = {name: value for name, value in zip(names, values, strict=True) if type(value) in (int, float)}
        return run

    def _configured(self, entry: str, configuration: list[Any]) -> LaunchShape:
        """Older programs give a null pointer in the second place."""
        chip = self._state.options.device.chip
        if len(configuration) > 3:
            raise fault("block_dim", f"{entry} is launched with threads, as only a pure SIMT kernel can be")
        blocks, dynamic_ub, *_ = (prod(_sizes(each)) for each in (*configuration, 0))
        if not 1 <= blocks <= MOST_BLOCKS:
            raise fault(
                "block_dim", f"{entry} is launched with {blocks:,} blocks, and can have from 1 to {MOST_BLOCKS:,}"
            )
        if not 0 <= dynamic_ub <= chip.ub_total_bytes:
            message = (
                f"{entry} is launched with {dynamic_ub:,} B of dynamic UB, and a core has {chip.ub_total_bytes:,} B"
            )
            raise fault("ub_overflow", message)
        return LaunchShape(blocks, None, dynamic_ub, takes_turns=True)

    def _value(self, entry: str, name: str, argument: Any) -> Any:
        """A pointer becomes its buffer and its offset, and gives the buffer its own name and type."""
        if isinstance(argument, str):
            return argument.encode("latin-1")
        if not isinstance(argument, dict):
            return argument
        if not argument["pointer"]:
            return None
        if not (found := self._memory.at(argument["pointer"])):
            raise fault("host_memory", f"'{name}' of {entry} is not a pointer to memory from aclrtMalloc")
        buffer = found[0]
        if buffer.freed_at is not None:
            raise fault("host_memory", f"'{name}' of {entry} points to '{buffer.name}', which has been freed")
        if not found[1] or buffer.name.startswith("allocation "):
            element = _ELEMENT_TYPES.get(argument["type"].removesuffix("*").removesuffix(" const"))
            buffer.name, buffer.dtype = name, as_dtype(element) if element else uint8
        return found
