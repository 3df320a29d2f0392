"""What goes wrong: bad input from the caller, and findings about the kernel."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

Severity = Literal["fault", "warning", "advice"]


@dataclass(frozen=True)
class Finding:
    """One thing to tell a kernel's author. `count` says how often it happened, on all `cores` together."""

    kind: str
    message: str
    locations: tuple[str, ...] = ()
    severity: Severity = "fault"
    cores: tuple[int, ...] = ()
    count: int = 1

    def __str__(self) -> str:
        repeats = f" ({self.count:,} times)" if self.count > 1 else ""
        places = "".join(f"\n    at {location}" for location in self.locations)
        headline, newline, table = self.message.partition("\n")
        return f"{self.kind}: {headline}{repeats}{newline}{table}{places}"


class InputError(ValueError):
    """The caller's arguments or files are unusable. The message names the cause."""


class KernelError(Exception):
    """The kernel has a fault. `run` holds its outputs and timeline when it ran to the end."""

    def __init__(self, findings: Sequence[Finding], run: Any = None) -> None:
        super().__init__(list(findings))
        self.findings = list(findings)
        self.run = run

    def __reduce__(self) -> tuple[Any, ...]:
        # A run holds machine code, which cannot go to another process.
        return type(self), (self.findings,)

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


def fault(kind: str, message: str, *locations: object) -> KernelError:
    """An error of one finding, ready to raise. Locations that are None are left out."""
    places = tuple(dict.fromkeys(str(location) for location in locations if location is not None))
    return KernelError([Finding(kind, message, places)])


def on_cores(finding: Finding, cores: Iterable[int]) -> Finding:
    """The finding as it applies to every one of `cores`, which all ran the same commands."""
    cores = tuple(cores)
    return replace(finding, cores=cores, count=finding.count * len(cores))


def merge_findings(findings: Iterable[Finding]) -> list[Finding]:
    """One finding per kind and place, faults first, its message starting with the cores it concerns."""
    groups: dict[tuple[object, ...], list[Finding]] = {}
    for finding in findings:
        place = frozenset(finding.locations) or finding.message
        groups.setdefault((finding.kind, finding.severity, place), []).append(finding)
    merged = []
    for group in groups.values():
        cores = tuple(sorted({core for finding in group for core in finding.cores}))
        noun = "core" if len(cores) == 1 else "cores"
        message = f"{noun} {ranges(cores)}: {group[0].message}" if cores else group[0].message
        merged.append(replace(group[0], message=message, cores=cores, count=sum(f.count for f in group)))
    return sorted(merged, key=lambda finding: finding.severity != "fault")


def ranges(numbers: Iterable[int], most: int = 6) -> str:
    """Ascending numbers in short: `0-3, 7`."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] + 1 == number:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    text = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs[:most])
    return text + (", ..." if len(runs) > most else "")


def unknown_name(what: str, name: object, known: Iterable[str]) -> InputError:
    """An error that suggests the nearest known name."""
    from difflib import get_close_matches

    known = list(known)
    nearest = get_close_matches(str(name).lower(), known, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return InputError(f"unknown {what} '{name}'.{hint} Choose from: {', '.join(known) or 'none'}")
