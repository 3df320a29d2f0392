"""The programs of a launch, as they are collected."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from perfmodel.engine.record.backlog import known
from perfmodel.engine.record.core import Core
from perfmodel.engine.record.per_core import operand_table
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding, KernelError, merge_findings, on_cores
from perfmodel.model.program import Program
from perfmodel.model.scalar_work import ScalarWork, is_about_equal


@dataclass
class Recording:
    programs: list[Program] = field(default_factory=list)
    replayed: set[int] = field(default_factory=set)
    """Cores whose commands have already run on real bytes, because they read a value."""
    findings: list[Finding] = field(default_factory=list)
    is_stopped: bool = False
    """Some core did not reach the kernel's end. Its program holds what it had issued."""
    exception: Exception | None = None
    """The first Python exception that a core raised."""
    left_lockstep: str | None = None

    def add(self, core: Core, indices: Sequence[int], operands: Array, work: ScalarWork | None = None) -> Program:
        """Cores that issued the same commands, with about as much scalar work, share a program and its checks."""
        stream = core.stream
        self.findings += [on_cores(finding, indices) for finding in stream.findings]
        for program in self.programs:
            if program.commands == stream.commands and program.buffers == core.buffers:
                if work and program.scalar_work:
                    if not is_about_equal(work.rough_cycles, program.scalar_work.rough_cycles):
                        continue
                    program.scalar_work = max(program.scalar_work, work, key=lambda each: each.rough_cycles)
                order = np.argsort([*program.cores, *indices])
                program.cores = sorted([*program.cores, *indices])
                program.operands = np.concatenate([program.operands, operands])[order]
                return program
        self.programs.append(Program(list(indices), stream.commands, operands, core.pipes, core.buffers, {}, work))
        return self.programs[-1]

    def stop(self, core: Core, indices: Sequence[int], error: Exception | None) -> None:
        """Notes what ended these cores early. The others still run, to be checked, unless it was a long runaway."""
        self.is_stopped = True
        if isinstance(error, KernelError):
            self.findings += [on_cores(finding, indices) for finding in error.findings]
        else:
            self.exception = self.exception or error
        if isinstance(error, KernelError) and error.findings[0].kind == "runaway" and not core.setup.times_start:
            self.programs.clear()  # checking millions of commands would only keep the user waiting
            self.raise_if_stopped()
        self.add(core, indices, operand_table(known(core.stream.operands), indices))

    def raise_if_stopped(self) -> None:
        if self.is_stopped:
            raise Stopped(self) from None


class Stopped(KernelError):
    """Ends a recording in which some core stopped early."""

    def __init__(self, recording: Recording) -> None:
        super().__init__(merge_findings(recording.findings))
        self.recording = recording
