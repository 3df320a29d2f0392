"""Runs a launch without its tensors, unless its time depends on their values."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from perfmodel.api.results import Run
from perfmodel.model.errors import InputError


def with_least_data(run: Callable[[bool], Run]) -> tuple[Run, bool]:
    """`run` takes whether to move data. Returns the run, and whether it had data."""
    # A kernel that steers by values refuses to run without them. Any other bad input is raised again below.
    with suppress(InputError):
        if not _is_steered_by_data(result := run(False)):
            return result, False
    return run(True), True


def _is_steered_by_data(run: Run) -> bool:
    """The indices of gathers and scatters decide their bank conflicts, and those that come from data are not known."""
    return any(len(program.probed_logs or ()) < len(program.indexed_calls()) for program in run.programs)
