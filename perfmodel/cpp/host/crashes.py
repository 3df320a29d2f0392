"""Turns the death of a host program into a finding, with the lines that it was running."""

from __future__ import annotations

import os
import signal
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from perfmodel.model.errors import Finding

_MOST_LINES = 4
_CAUSES = {
    "SIGSEGV": "it used a null or wild pointer, or recursed without end",
    "SIGBUS": "it used a wild pointer",
    "SIGFPE": "it divided an integer by zero",
    "SIGABRT": "it aborted",
    "SIGILL": "it reached a trap",
    "SIGTRAP": "it reached a trap",
}


def crash_finding(
    what: str, program: Path, signal_number: int, exception: str | None, frames: Sequence[int], seconds: int
) -> Finding:
    """`frames` are the addresses on its stack, innermost first, as distances from the driver's anchor."""
    lines = tuple(dict.fromkeys(lines_of_frames(program, frames).values()))[:_MOST_LINES]
    name = signal.Signals(signal_number).name
    if name == "SIGXCPU":
        return Finding("host_hang", f"{what} is still running after {seconds} s of processor time", lines)
    cause = f"it threw an exception: {exception}" if exception else _CAUSES.get(name, f"it was ended by {name}")
    return Finding("host_crash", f"{what} crashed: {cause}", lines)


def _is_users(line: str) -> bool:
    is_ours = line.startswith(str(Path(__file__).parents[1]))
    return not is_ours and not any(part in line for part in ("/include/c++/", "/ziglang/lib/", "/usr/include/"))


def lines_of_frames(program: Path, frames: Sequence[int]) -> dict[int, str]:
    """For those in the user's code, from debug information. Programs that are not ELF files, as on macOS, give none."""
    from elftools.common.exceptions import DWARFError, ELFError
    from elftools.elf.elffile import ELFFile

    try:
        with program.open("rb") as file:
            elf: Any = ELFFile(file)
            anchor = elf.get_section_by_name(".dynsym").get_symbol_by_name("perfmodel_anchor")[0]["st_value"]
            addresses = [anchor + frame for frame in frames]
            found = dict(_lines_at(elf.get_dwarf_info(), set(addresses)))
    except (ELFError, DWARFError):
        return {}
    return {address - anchor: found[address] for address in addresses if address in found and _is_users(found[address])}


def _lines_at(dwarf: Any, addresses: set[int]) -> Iterator[tuple[int, str]]:
    for unit in dwarf.iter_CUs():
        table = dwarf.line_program_for_CU(unit)
        first_number = 0 if table["version"] >= 5 else 1
        folders = [b""] * first_number + list(table["include_directory"])
        rows = [entry.state for entry in table.get_entries() if entry.state]
        is_dropped = bool(rows) and rows[0].address == 0
        for row, following in pairwise(rows):
            if row.end_sequence:  # The lines of a function that the linker dropped start from address zero.
                is_dropped = following.address == 0
                continue
            for address in addresses:
                if row.address <= address < following.address and not is_dropped:
                    entry = table["file_entry"][row.file - first_number]
                    path = os.path.join(folders[0], folders[entry.dir_index], entry.name)
                    yield address, f"{os.path.realpath(os.fsdecode(path))}:{row.line}"
