"""Turns LLVM IR into machine code in this process."""

from __future__ import annotations

import os
import threading
from functools import cache
from typing import Any, NamedTuple

from perfmodel.engine.native.builder import Function

CPU_VARIABLE = "PERFMODEL_CPU"
"""Names an LLVM processor, such as `x86-64-v3`, to compile for in place of this machine's."""

_lock = threading.Lock()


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


def compile_function(function: Function) -> MachineCode:
    with _lock:
        engine = _llvm().create_mcjit_compiler(*_optimised(function, host()))
        engine.finalize_object()
        return MachineCode(engine.get_function_address(function.name), engine)


def assembly(function: Function, target: Target) -> str:
    """The function compiled for any processor, to read."""
    with _lock:
        _llvm().initialize_all_targets()
        _llvm().initialize_all_asmprinters()
        module, machine = _optimised(function, target)
        return str(machine.emit_assembly(module))


def _optimised(function: Function, target: Target) -> tuple[Any, Any]:
    llvm = _llvm()
    machine = llvm.Target.from_triple(target.triple).create_target_machine(
        cpu=target.cpu, features=target.features, opt=1, jit=True
    )
    module = llvm.parse_assembly(function.text())
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_sccp_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.add_aggressive_dce_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=1)))
    return module, machine
