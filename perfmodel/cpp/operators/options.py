"""The compile options that an operator's build files give its kernel."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from perfmodel.cpp.operators.architectures import Architecture
from perfmodel.cpp.operators.folder import OperatorFolder
from perfmodel.model.errors import InputError

_LIBRARY_TABLE = "scripts/kernel/binary_config/ascendc_config.json"
"""Options by operator, for those whose own build files give none."""
_RESERVED_UB = {
    "asc_reserved_ubuf": "__ASC_DISABLE_RESERVED_UBUF__",
    "vf_stack_reserved_ubuf": "__ASC_DISABLE_VF_STACK_RESERVED__",
}
"""The parts of UB that a flag can free, each with the macro that then tells the kernel."""
_OFF = ("false", "off", "no", "0")


@dataclass(frozen=True)
class KernelOptions:
    entry_file: str | None
    """Relative to `op_kernel`, if a build file names it."""
    flags: tuple[str, ...]
    """For the vendor's compiler. Later ones override earlier ones."""

    @property
    def auto_sync(self) -> bool:
        settings = [flag.partition("=")[2] for flag in self.flags if flag.partition("=")[0] == "--cce-auto-sync"]
        return not settings or settings[-1].lower() not in _OFF

    @property
    def switched_off(self) -> list[str]:
        """The options of a run that are on by default and that this build turns off."""
        return ["auto_sync"] * (not self.auto_sync) + [name for name in _RESERVED_UB if self._disables(name)]

    @property
    def defines(self) -> dict[str, str]:
        pairs = (flag[2:].partition("=") for flag in self.flags if flag.startswith("-D") and "$" not in flag)
        implied = {macro: "1" for name, macro in _RESERVED_UB.items() if self._disables(name)}
        return implied | {name: value if equals else "1" for name, equals, value in pairs if name}

    def _disables(self, option: str) -> bool:
        return f"--cce-disable-{option.replace('_', '-')}" in self.flags

    @property
    def include_dirs(self) -> list[Path]:
        folders = (Path(flag[2:]) for flag in self.flags if flag.startswith("-I"))
        return [folder for folder in folders if folder.is_absolute() and folder.is_dir()]


def kernel_options(folder: OperatorFolder, operator_type: str) -> KernelOptions:
    entry_file, flags, further = None, list[str](), list[str]()
    for command in folder.commands:
        units = command.after("COMPUTE_UNITS") or command.after("COMPUTE_UNIT")
        if units and not any(map(folder.architecture.is_named, units)):
            continue
        if command.name == "add_kernel_sources":
            entry_file = next(iter(command.after("KERNEL_SRC")), entry_file)
            flags += ["--cce-auto-sync=off" for word in command.after("AUTO_SYNC") if word.lower() in _OFF]
            flags += command.after("OPTIONS")
        elif command.name in ("add_ops_compile_options", "npu_op_kernel_options"):
            names = command.after("OP_NAME") or command.arguments[: 1 + (command.name == "npu_op_kernel_options")]
            further += command.after("OPTIONS") if {operator_type, "ALL"} & set(names) else ()
    flags = flags or list(_from_library_table(folder, operator_type))
    return KernelOptions(entry_file, tuple(word for flag in (*flags, *further) for word in _words(flag)))


def _words(flag: str) -> list[str]:
    return [flag] if flag.startswith("-I") else flag.split()


def _from_library_table(folder: OperatorFolder, operator_type: str) -> Iterator[str]:
    if folder.library is None or not (table := folder.library / _LIBRARY_TABLE).is_file():
        return
    try:
        rows = [row for row in json.loads(table.read_bytes()) if row.get("name") == operator_type]
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{table} is not a JSON list of operators' options: {error}") from None
    for row in rows:
        if any(map(folder.architecture.is_named, row.get("compute_units", ()))):
            if _for_chip(row.get("auto_sync"), folder.architecture) is False:
                yield "--cce-auto-sync=off"
            yield from _for_chip(row.get("compile_options"), folder.architecture) or ()


def _for_chip(setting: Any, architecture: Architecture) -> Any:
    """A setting is either the same for all chips, or a dict by their names."""
    if not isinstance(setting, dict):
        return setting
    return next((value for unit, value in setting.items() if architecture.is_named(unit)), None)
