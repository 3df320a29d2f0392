"""Values, fault checks and timing for Ascend 950 vector kernels, without an NPU."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from perfmodel.errors import Finding, InputError, KernelError

if TYPE_CHECKING:
    from perfmodel.checks.mismatch import Expected as Expected
    from perfmodel.checks.mismatch import Tolerance as Tolerance
    from perfmodel.comparison import compare as compare
    from perfmodel.device import Device as Device
    from perfmodel.device import load_device as load_device
    from perfmodel.frontend import load_source as load_source
    from perfmodel.launching import checked_cores as checked_cores
    from perfmodel.launching import launch as launch
    from perfmodel.results import Run as Run
    from perfmodel.sweeping import Tuning as Tuning
    from perfmodel.sweeping import sweep as sweep
    from perfmodel.sweeping import tune as tune
    from perfmodel.views import plots as plots
    from perfmodel.workloads.definition import Count as Count
    from perfmodel.workloads.definition import InOut as InOut
    from perfmodel.workloads.definition import Input as Input
    from perfmodel.workloads.definition import Job as Job
    from perfmodel.workloads.definition import Output as Output
    from perfmodel.workloads.definition import Workspace as Workspace
    from perfmodel.workloads.definition import workload as workload
    from perfmodel.workloads.running import run as run
    from perfmodel.workloads.tensor_files import read_tensor as read_tensor

# Imported on first use, so that the command line pays only for what it needs.
_HOMES = {
    "checks.mismatch": "Expected Tolerance",
    "comparison": "compare",
    "device": "Device load_device",
    "frontend": "load_source",
    "launching": "checked_cores launch",
    "results": "Run",
    "sweeping": "Tuning sweep tune",
    "testing": "testing",
    "views.plots": "plots",
    "workloads.definition": "Count InOut Input Job Output Workspace workload",
    "workloads.running": "run",
    "workloads.tensor_files": "read_tensor",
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
