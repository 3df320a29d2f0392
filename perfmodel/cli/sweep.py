"""`perfmodel sweep`."""

from __future__ import annotations

import argparse
import json
import sys

from perfmodel.cli import BAD_INPUT, FAULT, FINE, INTERRUPTED
from perfmodel.cli.points import add_point_arguments, as_json, as_text, executor_for, given_values
from perfmodel.studies.sweeping.grid import Grid
from perfmodel.studies.sweeping.ledger import Ledger
from perfmodel.studies.sweeping.outcomes import REFUSED
from perfmodel.studies.sweeping.saving import Destination
from perfmodel.studies.sweeping.sweeps import interruption, measure_all


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_point_arguments(parser)
    parser.add_argument("--data", action="store_true", help="also compute and verify each point's outputs")


def main(arguments: argparse.Namespace) -> int:
    destination = None if arguments.out is None else Destination(arguments.out, "sweep")
    with executor_for(arguments) as executor:
        grid = Grid.of(arguments.kernel, given_values(arguments) | ({"data": True} if arguments.data else {}))
        ledger = measure_all(grid, executor, arguments.workers)
    rows = ledger.rows()
    if arguments.json:
        report = {"kernel": grid.workload.name, "swept": ledger.swept, "interrupted": not ledger.is_complete}
        print(json.dumps(as_json(report | {"points": rows})))
    else:
        print(as_text(rows, ledger.swept))
    if not ledger.is_complete:
        print(f"perfmodel: {interruption(ledger)}", file=sys.stderr)
    if destination:
        destination.write(ledger.table())
    return _status(ledger)


def _status(ledger: Ledger) -> int:
    """Illegal points are to be expected, so long as some point runs. A wrong result is not."""
    kinds = {outcome.error_kind for outcome in ledger.outcomes.values()}
    if not ledger.is_complete:
        return INTERRUPTED
    if None in kinds:
        return FAULT if "mismatch" in kinds else FINE
    return BAD_INPUT if kinds == {REFUSED} else FAULT
