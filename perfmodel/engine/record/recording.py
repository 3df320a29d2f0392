"""The programs of a launch, as they are collected."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from perfmodel.engine.record.core import Core
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding, KernelError, merge_findings, on_cores
from perfmodel.model.program import Program


@dataclass
class Recording:
    programs: list[Program] = field(default_factory=list)
    replayed: set[int] = field(default_factory=set)
    """Cores whose commands have already run on real bytes, because they read a value."""
    findings: list[Finding] = field(default_factory=list)
    stopped: bool = False

    def add(self, core: Core, indices: Sequence[int], operands: Array) -> Program:
        """Cores that issued the same commands share one program, and so their checks."""
        stream = core.stream
        self.findings += [on_cores(finding, indices) for finding in stream.findings]
        for program in self.programs:
            if program.commands == stream.commands and program.buffers == core.buffers:
                order = np.argsort([*program.cores, *indices])
                program.cores = sorted([*program.cores, *indices])
                program.operands = np.concatenate([program.operands, operands])[order]
                return program
        self.programs.append(Program(list(indices), stream.commands, operands, core.pipes, core.buffers))
        return self.programs[-1]

    def stop(self, core: Core, indices: Sequence[int], error: KernelError) -> None:
        """Notes a fault that ended these cores. The others still run, to be counted, unless it was a runaway."""
        self.stopped = True
        self.findings += [on_cores(finding, indices) for finding in (*error.findings, *core.stream.findings)]
        if error.findings[0].kind == "runaway":
            self.raise_if_stopped()

    def raise_if_stopped(self) -> None:
        if self.stopped:
            raise KernelError(merge_findings(self.findings)) from None
