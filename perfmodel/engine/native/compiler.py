"""Turns LLVM IR into machine code in this process."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from perfmodel.engine.native.builder import Function

CPU_VARIABLE = "PERFMODEL_CPU"
"""Names an LLVM processor, such as `x86-64-v3`, to compile for in place of this machine's."""

CodeStore = Callable[[object, Callable[[], bytes]], bytes]
"""Takes a key and a function that compiles, and gives the code that belongs to the key."""

_FUNCTION_PASSES = ("sroa", "sccp", "instruction_combine", "simplify_cfg", "aggressive_dce")

_lock = threading.Lock()
_store: CodeStore | None = None


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str = ""

    @property
    def converts_half(self) -> bool:
        """Without f16 conversion in hardware, LLVM calls runtime helpers that may not be present."""
        return self.triple.startswith(("aarch64", "arm64")) or "+f16c" in self.features


class MachineCode(NamedTuple):
    address: int
    engine: Any
    """Owns the code: `address` is valid while this lives."""


@cache
def _llvm() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


@cache
def host() -> Target:
    llvm = _llvm()
    if cpu := os.environ.get(CPU_VARIABLE):
        return Target(llvm.get_process_triple(), cpu, "+f16c" if cpu in ("x86-64-v3", "x86-64-v4") else "")
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())


def new_function(name: str, target: Target | None = None) -> Function:
    return Function(name, converts_half=(target or host()).converts_half)


def compiler_identity() -> list[str]:
    """What decides machine code besides its IR and its passes."""
    import llvmlite

    return [llvmlite.__version__, *host()]


def keep_functions_in(store: CodeStore) -> None:
    """Lets later processes reuse what this one compiles. Until then, no folder is needed."""
    global _store
    _store = store


def compile_function(function: Function) -> MachineCode:
    recipe = function.text(), _FUNCTION_PASSES, 1
    make = partial(object_code, *recipe)
    engine = linked([_store([compiler_identity(), recipe], make) if _store else make()])
    with _lock:
        return MachineCode(engine.get_function_address(function.name), engine)


def optimised_text(text: str, passes: Sequence[str]) -> str:
    """A module after these of LLVM's passes. Raises `RuntimeError` if it is invalid."""
    with _lock:
        module = _llvm().parse_assembly(text)
        module.verify()
        _run_passes(module, _machine(host()), passes)
        return str(module)


def object_code(text: str, passes: Sequence[str] = ("dead_code_elimination",), effort: int = 0) -> bytes:
    """A module compiled for this machine, by default with little optimisation, for `linked` to load."""
    with _lock:
        module, machine = _optimised(text, host(), passes, effort)
        return bytes(machine.emit_object(module))


def linked(objects: Sequence[bytes]) -> Any:
    """An engine that holds these objects, joined to each other and to the C library."""
    with _lock:
        llvm = _llvm()
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine(host()))
        for code in objects:
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        return engine


def assembly(function: Function, target: Target) -> str:
    """The function compiled for any processor, to read."""
    with _lock:
        _llvm().initialize_all_targets()
        _llvm().initialize_all_asmprinters()
        module, machine = _optimised(function.text(), target, _FUNCTION_PASSES, 1)
        return str(machine.emit_assembly(module))


def _optimised(text: str, target: Target, passes: Sequence[str], effort: int) -> tuple[Any, Any]:
    machine, module = _machine(target, effort), _llvm().parse_assembly(text)
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    module.verify()
    _run_passes(module, machine, passes)
    return module, machine


def _machine(target: Target, effort: int = 1) -> Any:
    of_triple = _llvm().Target.from_triple(target.triple)
    return of_triple.create_target_machine(cpu=target.cpu, features=target.features, opt=effort, jit=True)


def _run_passes(module: Any, machine: Any, names: Sequence[str]) -> None:
    llvm = _llvm()
    passes = llvm.create_new_module_pass_manager()
    for name in names:
        getattr(passes, f"add_{name}_pass")()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=1)))
