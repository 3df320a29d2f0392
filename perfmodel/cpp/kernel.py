"""A kernel in C++ source, which `launch` runs like one written in Python."""

from __future__ import annotations

import inspect
import keyword
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from perfmodel.cpp.arguments import RAW, argument
from perfmodel.cpp.cache import cached_bytes
from perfmodel.cpp.compiled import CompiledKernel
from perfmodel.cpp.library_choice import compile_with_library, with_library_advice
from perfmodel.cpp.runtime.launch import Bytes, record_compiled, unsupported_calls
from perfmodel.cpp.runtime.machine import support_code
from perfmodel.cpp.source.clang import CompileTarget
from perfmodel.cpp.source.compiling import compile_snapshot
from perfmodel.cpp.source.copy_fields import judged
from perfmodel.cpp.source.defaults import default_bits
from perfmodel.cpp.source.inferred_tiling import InferredTiling
from perfmodel.cpp.source.request import KernelSource, PathLike
from perfmodel.cpp.source.snapshot import SourceSnapshot
from perfmodel.engine.native.compiler import keep_functions_in
from perfmodel.engine.record.core import Setup
from perfmodel.engine.record.recording import Recording, Stopped
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.model.device import Device, load_device, one_device_per_chip
from perfmodel.model.errors import Finding, InputError, KernelError
from perfmodel.model.struct_values import fields_of

_ONE_KEY = "To leave out the code of other tiling keys, name yours with -D TILING_KEY_VAR=... (defines)"


def load_source(
    path: PathLike,
    entry: str | None = None,
    include_dirs: Sequence[PathLike] = (),
    defines: Mapping[str, Any] | None = None,
    *,
    sources: Sequence[PathLike] = (),
) -> SourceKernel:
    """The kernel in a C++ file, ready for `launch` or a `Job`.

    `entry` names it if the file has several, with any template arguments: `"add<float, 256>"`. `sources` are checkouts
    in which headers are looked for. Raises `InputError` if it does not compile, and `KernelError` listing all that it
    reaches and the model lacks.
    """
    kernel = SourceKernel(KernelSource.of(path, entry, include_dirs, defines, sources))
    try:
        with ThreadPoolExecutor(1) as meanwhile:
            meanwhile.submit(support_code)
            kernel.require_support(load_device())
    except (InputError, KernelError):
        # Source that is written for another architecture is judged when it is launched.
        if not kernel.snapshot.tests_architecture or not any(map(kernel.runs_on, one_device_per_chip()[1:])):
            raise
    return kernel


class SourceKernel:
    """It keeps the text of its files, and compiles them for each device that it is launched on."""

    def __init__(self, source: KernelSource, device: Device | None = None) -> None:
        """The parameters that a launch must fit are those that the entry has on `device`."""
        self.snapshot = SourceSnapshot.take(source)
        self._first_target = CompileTarget.of(device or load_device())
        self._inferred: dict[CompileTarget, InferredTiling] = {}
        self._compiled: dict[object, CompiledKernel] = {}

    def findings(self, device: Device) -> list[Finding]:
        """What is known without running it: the calls that the model lacks, and what the vendor's compiler minds."""
        return self._findings(self._compile(CompileTarget.of(device)))

    def require_support(self, device: Device) -> None:
        _raise_faults(self.findings(device))
        self._first_target = CompileTarget.of(device)

    def runs_on(self, device: Device) -> bool:
        try:
            self.require_support(device)
        except (InputError, KernelError):
            return False
        return True

    def undefined_tiling_struct(self, device: Device) -> str | None:
        """The name of a tiling struct that takes its fields from the values, since it is defined nowhere."""
        self._compile(target := CompileTarget.of(device))
        return next(iter(self._inferred[target].names), None)

    @cached_property
    def __name__(self) -> str:
        return self._compile(self._first_target).interface.name

    @cached_property
    def __signature__(self) -> inspect.Signature:
        names = _names(self._compile(self._first_target))
        return inspect.Signature(
            [
                inspect.Parameter(name + "_" * keyword.iskeyword(name), inspect.Parameter.POSITIONAL_OR_KEYWORD)
                for name in names
            ]
        )

    def __call__(self, *args: Any) -> None:
        raise InputError(f"{self.__name__} is C++, which Python cannot call: give it to launch or to a Job")

    def __record__(self, args: Sequence[Any], setup: Setup, gm: GlobalMemory) -> Recording:
        keep_functions_in(cached_bytes)
        target = CompileTarget.of(setup.device)
        compiled = self._for_launch(target, args, setup.tiling_key)
        _raise_faults(findings := self._findings(compiled))
        parameters, defaults = compiled.interface.parameters, partial(default_bits, compiled.snapshot, target)
        if len(args) != len(parameters):
            raise InputError(
                f"{self.__name__} takes {len(parameters)} arguments on {setup.device.name}, not {len(args)}"
            )
        passed = [
            argument(self._only_fields_read(value, target), name, kind, compiled, defaults)
            for value, name, (_, kind) in zip(args, _names(compiled), parameters, strict=True)
        ]
        try:
            recording = record_compiled(compiled.executable, passed, setup, gm)
        except Stopped as stop:
            stop.recording.findings += self._for_other_chips(setup.device)
            raise
        except KernelError as error:
            raise KernelError([*error.findings, *self._for_other_chips(setup.device)]) from None
        except InputError as error:
            raise InputError(f"{error}{self._inferred[target].likely_misspelling(str(error), args)}") from None
        pointed_at = (value for value, (_, kind) in zip(passed, parameters, strict=True) if kind.kind == "pointer")
        if any(isinstance(value, Bytes) and value.data for value in pointed_at):
            for program in recording.programs:
                program.reads_tiling_in_gm = not program.tiling_bytes
        recording.findings[:] = [*(judged(each, self.snapshot.files) for each in recording.findings), *findings]
        recording.findings += self._for_other_chips(setup.device)
        return recording

    def _for_other_chips(self, device: Device) -> list[Finding]:
        """An operator's build files say which chips it is for, and its build gives it a prelude. A bare file can't."""
        named = self.snapshot.named_architectures
        if self.snapshot.source.prelude is not None or not named or device.architecture in named:
            return []
        others = " or ".join(each.name for each in one_device_per_chip() if each.architecture in named)
        message = (
            f"the source has code only for another chip, which is left out on {device.name}; "
            f"if it is written for that chip, use the device {others}"
        )
        return [Finding("other_chip", message, severity="warning")]

    def _for_launch(self, target: CompileTarget, args: Sequence[Any], key: int) -> CompiledKernel:
        compiled = self._compile(target)
        tiling = next((value for value in reversed(args) if fields_of(value) is not None), None)
        if (names := self._inferred[target].names) and any(isinstance(value, RAW) for value in args):
            raise InputError(
                f"{names[0]} is defined nowhere, so bytes cannot be read as one: give a dict or include its header"
            )
        # Where keys read different structs, only the code of this key shows which of them a dict is meant for.
        is_ambiguous = tiling is not None and len(compiled.interface.tiling_structs) > 1
        needs_key = (is_ambiguous or self.snapshot.tests_tiling_key) and self.snapshot.source.fixed_tiling_key is None
        return self._compile(target, tiling, key if needs_key else None)

    def _compile(self, target: CompileTarget, tiling: Any = None, key: int | None = None) -> CompiledKernel:
        inferred = self._inferred.setdefault(target, InferredTiling())
        if key is None and self.snapshot.tests_tiling_key and self.snapshot.source.fixed_tiling_key is None:
            key = 0
        if (target, inferred.definition(tiling), key) not in self._compiled:
            to_ir = partial(compile_snapshot, target=target, inferred=inferred, tiling=tiling, key=key)
            compiled = compile_with_library(self.snapshot, to_ir)
            self._compiled[target, inferred.definition(tiling), key] = compiled
        return self._compiled[target, inferred.definition(tiling), key]

    def _only_fields_read(self, value: Any, target: CompileTarget) -> Any:
        return self._inferred[target].mentioned_part(value) if self._inferred[target].names else value

    def _findings(self, compiled: CompiledKernel) -> list[Finding]:
        findings = [with_library_advice(each, compiled) for each in unsupported_calls(compiled.executable)]
        findings += compiled.interface.findings
        lacking = [index for index, finding in enumerate(findings) if finding.kind == "unsupported"]
        if lacking and self.snapshot.branches_on_tiling_key and self.snapshot.source.fixed_tiling_key is None:
            findings[lacking[-1]] = replace(
                findings[lacking[-1]], message=f"{findings[lacking[-1]].message}. {_ONE_KEY}"
            )
        return findings

    def __getstate__(self) -> dict[str, Any]:
        """Machine code is for this processor, and its files are in this cache."""
        return vars(self) | {"_compiled": {}}

    def __repr__(self) -> str:
        return f"<kernel {self.__name__}{self.__signature__} from {self.snapshot.source.path}>"


def _names(compiled: CompiledKernel) -> list[str]:
    return [name or f"argument{position}" for position, (name, _) in enumerate(compiled.interface.parameters, 1)]


def _raise_faults(findings: list[Finding]) -> None:
    if faults := [finding for finding in findings if finding.severity == "fault"]:
        raise KernelError(faults)
