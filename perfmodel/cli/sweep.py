"""`perfmodel sweep`."""

from __future__ import annotations

import argparse
import json
import sys

from perfmodel.cli import BAD_INPUT, FAULT, FINE, INTERRUPTED
from perfmodel.cli.earlier_files import cleared_on_failure
from perfmodel.cli.points import add_point_arguments, as_json, as_text, executor_for, given_values, save_and_print
from perfmodel.studies.sweeping.grid import Grid
from perfmodel.studies.sweeping.outcomes import ILLEGAL, NO_MEMORY, REFUSED
from perfmodel.studies.sweeping.saving import Destination
from perfmodel.studies.sweeping.sweeps import SweepResults, measure_all


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_point_arguments(parser)
    parser.add_argument("--data", action="store_true", help="also compute and verify each point's outputs")


def main(arguments: argparse.Namespace) -> int:
    destination = None if arguments.out is None else Destination(arguments.out, "sweep")
    with cleared_on_failure(destination.folder if destination else None), executor_for(arguments) as executor:
        grid = Grid.of(arguments.kernel, given_values(arguments) | ({"data": True} if arguments.data else {}))
        results = measure_all(grid, executor, arguments.workers)
    save_and_print(destination, results.table, lambda: _report(results, as_object=arguments.json))
    if results.interrupted:
        print(f"perfmodel: {results.interruption}", file=sys.stderr)
    return _status(results)


def _report(results: SweepResults, *, as_object: bool) -> str:
    if not as_object:
        return as_text(results.rows(), results.swept)
    about = {"kernel": results.grid.workload.name, "swept": results.swept, "interrupted": results.interrupted}
    return json.dumps(as_json(about | {"points": results.rows()}))


def _status(results: SweepResults) -> int:
    """Illegal points are to be expected, so long as some point runs. A faulty or wrong one is not."""
    kinds = {outcome.error_kind for outcome in results.outcomes.values()}
    if results.interrupted:
        return INTERRUPTED
    if kinds - {None, NO_MEMORY, *ILLEGAL}:
        return FAULT
    if NO_MEMORY in kinds or kinds == {REFUSED}:
        return BAD_INPUT
    return FINE if None in kinds else FAULT
