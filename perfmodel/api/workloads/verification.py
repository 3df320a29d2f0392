"""Checks a job's outputs against its reference or against golden arrays."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from perfmodel.api.results import Run
from perfmodel.api.workloads.definition import Job
from perfmodel.engine.checks.mismatch import Tolerance, Wrong, describe, passes, tolerance_for, wrong_elements
from perfmodel.engine.threads import map_in_threads
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding, InputError, ranges

_BLOCK_ELEMENTS = 1 << 17
"""Few enough for a reference's temporaries to stay in the processor's cache."""


def verify(
    run: Run, job: Job, inputs: Mapping[str, Array], golden: Mapping[str, Array], rule: Tolerance | str
) -> list[Finding]:
    """A finding for each output that is wrong. Golden arrays, if any are given, replace the reference."""
    outputs = run.outputs
    tolerances = {name: tolerance_for(rule, output.dtype) for name, output in outputs.items()}
    rows = min((len(output) for output in outputs.values()), default=1)
    in_blocks = bool(golden or job.by_rows) and all(len(output) == rows for output in outputs.values())
    step = max(_BLOCK_ELEMENTS * rows // max(o.size for o in outputs.values()), 1) if in_blocks else rows

    if not golden and job.reference is not None:
        _check_signature(job.reference, inputs)

    def check(first: int) -> dict[str, Wrong]:
        block = slice(first, first + step) if in_blocks else slice(None)
        expected: Any = {name: values[block] for name, values in golden.items()}
        if not golden and job.reference is not None:
            with np.errstate(all="ignore"):
                expected = job.reference(**{k: v[block] if k in job.by_rows else v for k, v in inputs.items()})
        if not isinstance(expected, Mapping):
            expected = dict.fromkeys(outputs, expected) if len(outputs) == 1 else {}
        if not expected or expected.keys() - outputs.keys():
            raise InputError(f"the reference must return a dict with the outputs {', '.join(outputs)}")
        found = {name: wrong_elements(outputs[name][block], expected[name], tolerances[name]) for name in expected}
        return {n: w._replace(indices=w.indices + first * (outputs[n].size // rows)) for n, w in found.items()}

    blocks = map_in_threads(check, range(0, rows, step))
    wrong = {
        name: Wrong(*map(np.concatenate, zip(*(block[name] for block in blocks), strict=True))) for name in blocks[0]
    }
    return [
        _mismatch(run, name, found)
        for name, found in wrong.items()
        if not passes(found, outputs[name], tolerances[name])
    ]


def _check_signature(reference: Callable[..., Any], inputs: Mapping[str, Array]) -> None:
    try:
        inspect.signature(reference).bind(**inputs)
    except (TypeError, ValueError) as error:
        raise InputError(f"the reference must take the inputs by name ({', '.join(inputs)}): {error}") from None


def _mismatch(run: Run, name: str, wrong: Wrong) -> Finding:
    array = next(array for array in run.arrays if array.name == name)
    message = describe(name, wrong, array.shape)
    stores = run.accesses.where(np.flatnonzero(run.accesses.writes & (run.accesses.array == array.index)))
    rows = stores.rows_at(array.base + wrong.indices * array.dtype.size)
    if not len(rows):
        return Finding("mismatch", f"{message}. No core stored them")
    rows = np.flatnonzero(np.bincount(rows))
    firsts = np.flatnonzero(np.diff(stores.core, prepend=-1))
    tiles = rows - firsts[np.searchsorted(firsts, rows, side="right") - 1]
    cores = tuple(np.unique(stores.core[rows]).tolist())
    sites = {run.programs[stores.program[row]].commands[stores.command[row]].site for row in rows[:4096]}
    message += (
        f". They come from core {ranges(cores)}, in tile {ranges(np.unique(tiles).tolist())} "
        "(each core's stores to it, from 0)"
    )
    return Finding("mismatch", message, tuple(sorted(sites)), cores=cores)
