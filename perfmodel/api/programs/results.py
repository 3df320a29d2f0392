"""What running a program gives back."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from perfmodel.api.programs.saving import save_launches
from perfmodel.api.results import Run, stopped_as_dict
from perfmodel.model.errors import Finding, KernelError

_MOST_SHOWN_IN_FULL = 8


@dataclass(eq=False, repr=False)
class ProgramRun:
    """A program that has ended; see `docs/programs.md`."""

    path: str
    launches: list[Run]
    output: str
    """What the program and its kernels printed, on either stream."""
    exit_status: int | None
    """None if the program was stopped, because a launch could not go on."""
    findings: list[Finding]
    """What concerns the host's code, and what stopped a launch. Each launch has its own findings too."""
    stopped_launch: tuple[str, Sequence[Finding]] | None = None
    """The kernel that could not run to its end, and why. It is not among `launches`."""

    @property
    def task_us(self) -> float:
        """The sum over its launches."""
        return sum(run.task_us for run in self.launches)

    @property
    def faults(self) -> list[Finding]:
        """Its own and those of all its launches."""
        own = [finding for finding in self.findings if finding.severity == "fault"]
        return list(dict.fromkeys([*(finding for run in self.launches for finding in run.faults), *own]))

    def checked(self) -> ProgramRun:
        """Itself, if it has no fault."""
        if self.faults:
            raise KernelError(self.faults, self)
        return self

    def to_dict(self) -> dict[str, Any]:
        """What `perfmodel run --json` prints."""
        stopped = [{"kernel": name} | stopped_as_dict(why) for name, why in filter(None, [self.stopped_launch])]
        return {
            "program": self.path,
            "launches": [*(run.to_dict() for run in self.launches), *stopped],
            "task_us": self.task_us,
            "output": self.output,
            "exit_status": self.exit_status,
            "findings": [asdict(finding) for finding in self.findings],
        }

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Writes the files of a run into the folder, or for several launches into `launch-1`, `launch-2` and so on.

        It removes the files of an earlier run's launches that it does not replace.
        """
        return save_launches(self.launches, folder)

    def __repr__(self) -> str:
        from perfmodel.report.views.text import finding_text

        count, faults = len(self.launches), len(self.faults)
        ending = "was stopped" if self.exit_status is None else f"ended with status {self.exit_status}"
        verdict = f"FAULTY: {faults} {'fault' if faults == 1 else 'faults'}" if faults else "no fault found"
        totals = f"{count} {'launch' if count == 1 else 'launches'}, {self.task_us:,.2f} us"
        ending = f"program    {os.path.basename(self.path)} {ending}; {totals}; {verdict}"
        return "\n\n".join([*self._launch_texts(), "\n".join([ending, *map(finding_text, self.findings)])])

    def _launch_texts(self) -> Iterator[str]:
        """Of many launches, only those with a new kernel or new findings are shown in full."""
        seen, brief = set(), list[str]()
        for number, run in enumerate(self.launches, 1):
            kind = (run.name, *run.reported)
            if kind in seen and len(self.launches) > _MOST_SHOWN_IN_FULL:
                brief.append(f"{f'launch {number}':<10} {run.name}: {run.task_us:,.2f} us, bound by {run.bound}")
                continue
            yield from ["\n".join(brief)] if brief else ()
            yield f"{f'launch {number}':<10} {run!r}"
            seen.add(kind)
            brief = []
        yield from ["\n".join(brief)] if brief else ()
