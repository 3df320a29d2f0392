"""Chooses between the vendor's high-level library and ours, for a whole kernel."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from perfmodel.cpp.compiled import CompiledKernel
from perfmodel.cpp.runtime.launch import unsupported_calls
from perfmodel.cpp.source.snapshot import SourceSnapshot
from perfmodel.cpp.source.vendor_library import find_library
from perfmodel.cpp.toolchain import CompileError
from perfmodel.model.errors import Finding

_IN_LIBRARY = " of the high-level library"
"""How `library_declarations.h` ends the name of each call that we lack."""
_GIVE_CHECKOUT = (
    "To run the vendor's own code for it, give a checkout of https://gitcode.com/cann/asc-devkit"
    " with --sources (sources in Python)"
)


def compile_with_library(snapshot: SourceSnapshot, to_ir: Callable[[SourceSnapshot], Path]) -> CompiledKernel:
    """With the vendor's library if it is a source or holds the file, unless it is unused or only ours runs."""
    checkout = find_library([*snapshot.source.checkouts, *map(str, Path(snapshot.source.path).parents)])
    if checkout is None or snapshot.is_pure_simt:
        return CompiledKernel(snapshot, to_ir(snapshot))
    with_vendors = replace(snapshot, files=dict(snapshot.files), library=checkout)
    try:
        ours = CompiledKernel(snapshot, to_ir(snapshot))
    except CompileError as error:
        # The vendor's library declares names that ours does not.
        try:
            return CompiledKernel(with_vendors, to_ir(with_vendors))
        except CompileError as other:
            is_kernels = any(path in other.output for path in snapshot.files)
            raise (
                other if is_kernels and other.output.count("error:") < error.output.count("error:") else error
            ) from None
    if not ours.uses_our_library:
        return ours
    with_vendors.files.update(snapshot.files)
    try:
        vendors = CompiledKernel(with_vendors, to_ir(with_vendors))
    except CompileError as error:
        ours.library_failure = next((line for line in error.output.splitlines() if "error:" in line), str(error))
        return ours
    return ours if _lacks_calls(vendors) and not _lacks_calls(ours) else vendors


def _lacks_calls(compiled: CompiledKernel) -> bool:
    return any(finding.kind == "unsupported" for finding in unsupported_calls(compiled.executable))


def with_library_advice(finding: Finding, compiled: CompiledKernel) -> Finding:
    """Says how to get a high-level call that we lack."""
    if finding.kind != "unsupported" or _IN_LIBRARY not in finding.message:
        return finding
    failure = compiled.library_failure
    advice = f"With asc-devkit's own library the kernel does not compile: {failure}" if failure else _GIVE_CHECKOUT
    return replace(finding, message=f"{finding.message}. {advice}")
