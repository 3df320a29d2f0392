"""Chooses the kernel for a call, as the operator's build and the runtime would between them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from perfmodel.cpp.operators.calls import OperatorCall
from perfmodel.cpp.operators.definition import OperatorDefinition
from perfmodel.cpp.operators.folder import OperatorFolder, cpp_files, snake_case
from perfmodel.cpp.operators.options import KernelOptions
from perfmodel.cpp.operators.outline import kernel_outline
from perfmodel.cpp.operators.template_keys import TemplateKeys, macro_calls, number
from perfmodel.cpp.source.request import KernelSource
from perfmodel.cpp.source.snapshot import SourceSnapshot
from perfmodel.model.errors import InputError, fault

TilingLayout = Mapping[str, Any]
"""A struct that host code defines by macros: its `name`, the `file` that it is in, and its `fields`."""

_BUILD_MACROS = {"DETERMINISTIC_MODE": "0"}
_ENTRY = re.compile(r"\b__global__\b[^;{]*?\bvoid\s+(?:__\w+__\s+)*(\w+)\s*\(")


@dataclass(frozen=True)
class ChosenKernel:
    source: KernelSource
    sets_batch_mode: bool
    """Its entry asks by itself for all its cores to start together."""


def choose_kernel(
    folder: OperatorFolder,
    options: KernelOptions,
    call: OperatorCall,
    key: int | None,
    layouts: Mapping[str, TilingLayout] | None,
) -> ChosenKernel:
    """`layouts` are the host's tiling structs, by the names that they are registered under.

    Without them, the structs are read from the text of the host's headers.
    """
    definition, source = call.definition, _source_for_any_key(folder, options, call)
    outline = kernel_outline(source, folder.architecture)
    entry, tiling_struct = _entry_function(folder, definition, outline), None
    if key is not None:
        if keys := TemplateKeys.read(outline):
            arguments, tiling_struct = keys.arguments(key, definition.type, source.path)
            entry += f"<{', '.join(arguments)}>"
        else:
            _check_plain_key(key, definition.type, outline, source.path)
        source = replace(source, defines=(*source.defines, ("TILING_KEY_VAR", f"{key}UL")))
    if layouts is not None:
        source = replace(source, prelude=_plain_structs(layouts, outline))
        tiling_struct = tiling_struct or _registered_struct(key, definition.type, outline, layouts)
    source = replace(source, entry=entry, tiling_struct=tiling_struct)
    return ChosenKernel(source, ["1"] in macro_calls(outline, "__schedmode__"))


def built_keys(folder: OperatorFolder, options: KernelOptions, call: OperatorCall) -> Sequence[int | None]:
    """The tiling keys that must be compiled one by one for a call's types. None stands for all of them together."""
    source = _source_for_any_key(folder, options, call)
    outline = kernel_outline(source, folder.architecture)
    if keys := TemplateKeys.read(outline):
        return keys.built({items[0].type.code for items in (*call.inputs.values(), *call.outputs.values())})
    if not SourceSnapshot.take(source).tests_tiling_key:
        return [None]
    return _plain_keys(outline) or [None]


def _source_for_any_key(folder: OperatorFolder, options: KernelOptions, call: OperatorCall) -> KernelSource:
    path = entry_file(folder, options, call.definition)
    defines = _BUILD_MACROS | options.defines | tensor_macros(call)
    roots = [*folder.libraries, *folder.checkouts]
    return KernelSource.of(path, None, [*folder.kernel_include_dirs, *options.include_dirs], defines, roots)


def entry_file(folder: OperatorFolder, options: KernelOptions, definition: OperatorDefinition) -> Path:
    kernels = folder.path / "op_kernel"
    names = [options.entry_file, definition.settings.get("opFile.value"), folder.name, snake_case(definition.type)]
    files = [f"{name.removesuffix('.cpp')}.cpp" for name in dict.fromkeys(names) if name]
    places = [kernels / name / file for file in files for name in ("", *folder.architecture.folders)]
    only = cpp_files(kernels)
    if found := next((place for place in places if place.is_file()), only[0] if len(only) == 1 else None):
        return found
    raise InputError(f"{definition.type} has no kernel: {kernels} has no {' or '.join(files)}")


def tensor_macros(call: OperatorCall) -> dict[str, str]:
    """Each tensor that is present gives its type and format. An output that is also an input adds `_REF`."""
    macros = {}
    for tensors in (call.inputs, call.outputs):
        for name, (first, *_) in tensors.items():
            label = name.upper() + "_REF" * (f"DTYPE_{name.upper()}" in macros)
            macros[f"DTYPE_{label}"] = first.type.cpp_name
            macros[f"ORIG_DTYPE_{label}"] = f"DT_{first.type.toolkit_name}"
            macros[f"FORMAT_{label}"] = f"FORMAT_{first.format or 'ND'}"
    return macros


def _entry_function(folder: OperatorFolder, definition: OperatorDefinition, outline: str) -> str:
    entries = list(dict.fromkeys(_ENTRY.findall(outline)))
    names = [*filter(None, [definition.settings.get("opInterface.value")]), folder.name, snake_case(definition.type)]
    return str(next((name for name in names if name in entries), entries[0] if len(entries) == 1 else names[0]))


def _plain_keys(outline: str) -> list[int]:
    """Those that the source tests for."""
    words = [
        word for name in ("TILING_KEY_IS", "TILING_KEY_LIST") for call in macro_calls(outline, name) for word in call
    ]
    try:
        return sorted(set(map(number, words)))
    except InputError:
        return []  # The keys are constants of C++, which only the compiler can work out.


def _check_plain_key(key: int, operator_type: str, outline: str, path: str) -> None:
    """The build makes one kernel for each key that the source tests for, and the runtime finds no other."""
    keys = _plain_keys(outline)
    if keys and key not in keys and not re.search(r"TILING_KEY_VAR|g_tilingKey", outline):
        built = ", ".join(map(str, keys[:20])) + ", ..." * (len(keys) > 20)
        message = f"{operator_type}'s tiling chose the key {key}, and its kernel is only built for {built}"
        raise fault("tiling_key", message, path)


def _registered_struct(
    key: int | None, operator_type: str, outline: str, layouts: Mapping[str, TilingLayout]
) -> str | None:
    """The host's struct for a key, unless the kernel registers its own."""
    if "REGISTER_TILING_DEFAULT" in outline:
        return None
    layout = layouts.get(f"{operator_type}_{key}") or layouts.get(operator_type)
    return layout["name"] if layout else None


def _plain_structs(layouts: Mapping[str, TilingLayout], outline: str) -> str:
    """The host's structs as a kernel sees them. Those of the high-level library, and the kernel's own, are left out."""
    own = set(re.findall(r"(\w+)\s*[:{];?$", outline, re.MULTILINE))
    structs = {layout["name"]: layout for top in layouts.values() for layout in _innermost_first(top)}
    lines = []
    for name, layout in structs.items():
        if name not in own and "adv_api" not in Path(layout["file"]).resolve().parts:
            lines.append(f"struct alignas(8) {name} {{ {' '.join(map(_member, layout['fields']))} }};")
    return "\n".join(lines)


def _member(field: Mapping[str, Any]) -> str:
    alignment, length = "alignas(8) " if field["struct"] else "", f"[{field['length']}]" if field["length"] else ""
    return f"{alignment}{field['type']} {field['name']}{length};"


def _innermost_first(layout: TilingLayout) -> Iterator[TilingLayout]:
    for field in layout["fields"]:
        yield from _innermost_first(field["struct"]) if field["struct"] else ()
    yield layout
