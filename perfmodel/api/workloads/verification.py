"""Checks a job's outputs against its reference or against golden arrays."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from perfmodel.api.results import Run
from perfmodel.api.workloads.definition import Job
from perfmodel.engine.checks.mismatch import Differences, describe, differences, judge
from perfmodel.engine.checks.tolerances import Rule
from perfmodel.engine.threads import map_in_threads
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding, InputError, ranges
from perfmodel.model.program import GlobalArray

_BLOCK_ELEMENTS = 1 << 17
"""Few enough for a reference's temporaries to stay in the processor's cache."""


def verify(run: Run, job: Job, inputs: Mapping[str, Array], golden: Mapping[str, Array], rule: Rule) -> list[Finding]:
    """Gives the run its verdicts, and returns a finding for each output that is wrong or was not compared.

    Golden arrays, if any are given, replace the reference.
    """
    findings = []
    for name, blocks in _compared(run.outputs, job, inputs, golden, rule).items():
        run.verdicts[name], wrong = judge(run.outputs[name], blocks, rule)
        if not run.verdicts[name].passed:
            array = next(array for array in run.arrays if array.name == name)
            message = describe(name, run.verdicts[name], wrong, array.shape)
            findings.append(located(run, message, array, wrong.indices * array.dtype.size))
    cause = "no golden array was given for it" if golden else "the reference does not return it"
    return concluded(run, findings, cause)


def concluded(run: Run, mismatches: Sequence[Finding], cause: str) -> list[Finding]:
    """Sets `run.verified`, and adds a warning for each output that has no verdict, for the reason `cause`."""
    run.verified = False if mismatches else None if run.unchecked else True
    findings = list(mismatches)
    for name in run.unchecked:
        message = f"output '{name}' was compared with nothing, because {cause}"
        findings.append(Finding("unchecked_output", message, severity="warning"))
    return findings


def _compared(
    outputs: Mapping[str, Array], job: Job, inputs: Mapping[str, Array], golden: Mapping[str, Array], rule: Rule
) -> dict[str, list[Differences]]:
    """The differences in each block of each output that has expected values."""
    if not golden and job.reference is not None:
        _check_signature(job.reference, inputs)
    lengths = {len(output) if output.ndim else 0 for output in outputs.values()}
    rows, largest = max(lengths), max(output.size for output in outputs.values())
    in_blocks = bool(golden or job.by_rows) and len(lengths) == 1 and largest > _BLOCK_ELEMENTS
    step = max(_BLOCK_ELEMENTS * rows // largest, 1) if in_blocks else 1

    def compare(first: int) -> dict[str, Differences]:
        # The last block takes the remainder, since a few elements alone say too little about their row's scale.
        block = slice(first, first + step if first + 2 * step <= rows else None) if in_blocks else ...
        expected: Any = {name: values[block] for name, values in golden.items()}
        if not golden and job.reference is not None:
            with np.errstate(all="ignore"):
                expected = job.reference(**{k: v[block] if k in job.by_rows else v for k, v in inputs.items()})
        return {
            name: differences(outputs[name][block], values, rule, first and first * (outputs[name].size // rows))
            for name, values in _by_name(expected, outputs).items()
        }

    blocks = map_in_threads(compare, range(0, rows - step + 1, step) if in_blocks else [0])
    return {name: [block[name] for block in blocks] for name in outputs if all(name in block for block in blocks)}


def _by_name(expected: Any, outputs: Mapping[str, Array]) -> dict[str, Any]:
    if not isinstance(expected, Mapping):
        expected = dict.fromkeys(outputs, expected) if len(outputs) == 1 else {}
    named = {name: values for name, values in expected.items() if values is not None}
    if not named or named.keys() - outputs.keys():
        raise InputError(f"the reference must return a dict with the outputs {', '.join(outputs)}")
    return named


def _check_signature(reference: Callable[..., Any], inputs: Mapping[str, Array]) -> None:
    try:
        inspect.signature(reference).bind(**inputs)
    except (TypeError, ValueError) as error:
        raise InputError(f"the reference must take the inputs by name ({', '.join(inputs)}): {error}") from None


def located(run: Run, message: str, array: GlobalArray, offsets: Array) -> Finding:
    """A mismatch with the cores, tiles and lines that stored the wrong elements, which are at these byte offsets."""
    stores = run.accesses.where(np.flatnonzero(run.accesses.writes & (run.accesses.array == array.index)))
    rows = stores.rows_at(array.base + offsets)
    if not len(rows):
        return Finding("mismatch", f"{message}. No core stored the wrong elements")
    rows = np.flatnonzero(np.bincount(rows))
    firsts = np.flatnonzero(np.diff(stores.core, prepend=-1))
    tiles = rows - firsts[np.searchsorted(firsts, rows, side="right") - 1]
    cores = tuple(np.unique(stores.core[rows]).tolist())
    sites = {stores.site_of(row, run.programs, run.arrays) for row in rows[:4096]}
    message += (
        f". The wrong elements come from core {ranges(cores)}, in tile {ranges(np.unique(tiles).tolist())} "
        "(each core's stores to it, from 0)"
    )
    return Finding("mismatch", message, tuple(sorted(sites)), cores=cores)
