"""Buffers that are used again after a `reset`, with nothing else to order the two uses.

The model lets a reset wait for all earlier work, since operators rely on it to make its bytes safe to use. The
instructions that the vendor's library issues for it are certain to order less, so what rests on that is a warning.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from perfmodel.engine.checks.order import order_of
from perfmodel.engine.checks.races import Precedence
from perfmodel.engine.checks.ub_races import ub_races
from perfmodel.model.errors import Finding
from perfmodel.model.pipes import V
from perfmodel.model.program import Barrier, Command, Program


def _is_assumed(command: Command) -> bool:
    return type(command) is Barrier and command.is_assumed


def races_across_resets(program: Program, *, auto_sync: bool) -> list[Finding]:
    """For a program that has no race as long as its resets wait."""
    assumed = {index: program.commands[index] for index in np.flatnonzero(program.column(_is_assumed)).tolist()}
    if not assumed:
        return []
    # A barrier on the vector pipe orders nothing new, and keeps every command at its index.
    literal = replace(
        program, commands=[c._replace(pipe=V) if i in assumed else c for i, c in enumerate(program.commands)]
    )
    races = ub_races(Precedence(literal, order_of(literal, auto_sync=auto_sync), auto_sync=auto_sync))
    message = (
        "UB is used again after a reset, and the vendor's reset is not certain to wait for the other pipes' use of "
        "it; add pipe_barrier(PIPE_ALL) before the reset"
    )
    sites = dict.fromkeys(reset.site for reset in assumed.values())
    return [
        Finding("race", message, (*race.locations, *sites), "warning", race.cores, race.count) for race in races[:1]
    ]
