"""`perfmodel tune`."""

from __future__ import annotations

import argparse
import json

from perfmodel.cli import FINE, INTERRUPTED
from perfmodel.cli.earlier_files import cleared_on_failure
from perfmodel.cli.points import add_point_arguments, as_json, executor_for, given_values, save_and_print
from perfmodel.studies.sweeping.saving import Destination
from perfmodel.studies.sweeping.search import Search
from perfmodel.studies.sweeping.tuning import best_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_point_arguments(parser)
    parser.add_argument("--exhaustive", action="store_true", help="time every tiling, even of a large problem")


def main(arguments: argparse.Namespace) -> int:
    destination = None if arguments.out is None else Destination(arguments.out, "tune")
    with cleared_on_failure(destination.folder if destination else None), executor_for(arguments) as executor:
        search = Search.of(arguments.kernel, given_values(arguments))
        tuning = best_of(search, executor, arguments.workers, exhaustive=arguments.exhaustive)

    def text() -> str:
        return json.dumps(as_json(tuning.to_dict())) if arguments.json else str(tuning)

    save_and_print(destination, lambda: tuning.table, text)
    return INTERRUPTED if tuning.interrupted else FINE
