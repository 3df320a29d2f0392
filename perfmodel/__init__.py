"""Values, fault checks and timing for Ascend 950 vector kernels, without an NPU."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from perfmodel.model.errors import Finding, InputError, KernelError

if TYPE_CHECKING:
    from perfmodel.api.launch_shapes import checked_cores as checked_cores
    from perfmodel.api.launching import launch as launch
    from perfmodel.api.operators.operator import Operator as Operator
    from perfmodel.api.programs.results import ProgramRun as ProgramRun
    from perfmodel.api.programs.running import run_program as run_program
    from perfmodel.api.results import Run as Run
    from perfmodel.api.sequences import LaunchSequence as LaunchSequence
    from perfmodel.api.workloads.definition import Count as Count
    from perfmodel.api.workloads.definition import InOut as InOut
    from perfmodel.api.workloads.definition import Input as Input
    from perfmodel.api.workloads.definition import Job as Job
    from perfmodel.api.workloads.definition import Output as Output
    from perfmodel.api.workloads.definition import Workspace as Workspace
    from perfmodel.api.workloads.definition import workload as workload
    from perfmodel.api.workloads.running import run as run
    from perfmodel.api.workloads.tensor_files import read_tensor as read_tensor
    from perfmodel.cpp.kernel import load_source as load_source
    from perfmodel.engine.checks.mismatch import Expected as Expected
    from perfmodel.engine.checks.tolerances import Tolerance as Tolerance
    from perfmodel.model.device import Device as Device
    from perfmodel.model.device import load_device as load_device
    from perfmodel.report.views import plots as plots
    from perfmodel.studies.comparison import compare as compare
    from perfmodel.studies.suites.suite import run_tests as run_tests
    from perfmodel.studies.sweeping import Tuning as Tuning
    from perfmodel.studies.sweeping import sweep as sweep
    from perfmodel.studies.sweeping import tune as tune
    from perfmodel.studies.validation.vector_cases import explain_vector_function as explain_vector_function

# Imported on first use, so that the command line pays only for what it needs.
_HOMES = {
    "engine.checks.mismatch": "Expected",
    "engine.checks.tolerances": "Tolerance",
    "studies.comparison": "compare",
    "model.device": "Device load_device",
    "cpp.kernel": "load_source",
    "api.launch_shapes": "checked_cores",
    "api.launching": "launch",
    "api.operators.operator": "Operator",
    "api.programs.results": "ProgramRun",
    "api.programs.running": "run_program",
    "api.results": "Run",
    "api.sequences": "LaunchSequence",
    "studies.suites.suite": "run_tests",
    "studies.sweeping": "Tuning sweep tune",
    "studies.validation.vector_cases": "explain_vector_function",
    "testing": "testing",
    "report.views.plots": "plots",
    "api.workloads.definition": "Count InOut Input Job Output Workspace workload",
    "api.workloads.running": "run",
    "api.workloads.tensor_files": "read_tensor",
}
_LAZY = {name: module for module, names in _HOMES.items() for name in names.split()}

__all__ = ["Finding", "InputError", "KernelError"]
__all__ += sorted(_LAZY)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'perfmodel' has no attribute '{name}'")
        module = import_module(f"perfmodel.{_LAZY[name]}")
        value = globals()[name] = module if module.__name__.endswith(f".{name}") else getattr(module, name)
        return value
