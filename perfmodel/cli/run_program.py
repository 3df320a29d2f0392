"""`perfmodel run` of a file that has its own `main()`."""

from __future__ import annotations

import argparse
import json
import sys
from typing import Any

from perfmodel.api.programs.running import TIME_LIMIT, run_program
from perfmodel.api.programs.saving import check_destination
from perfmodel.cli import FAULT, FINE
from perfmodel.cli.arguments import add_option_arguments, given_options, macros
from perfmodel.model.errors import InputError, KernelError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [options] [-- ARGS ...]"
    parser.add_argument("file", metavar="FILE", help="a source with kernels and a main(); ARGS are given to that")
    parser.add_argument("unexpected", nargs="*", help=argparse.SUPPRESS)
    repeated: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument("-D", dest="defines", metavar="NAME=VALUE", help="a macro, and a CMake variable", **repeated)
    parser.add_argument("-I", dest="include_dirs", metavar="DIR", help="a folder of headers", **repeated)
    add_option_arguments(parser)
    meaning = f"processor time for the program's own code ({TIME_LIMIT} by default)"
    parser.add_argument("--time-limit", type=int, default=TIME_LIMIT, metavar="SECONDS", help=meaning)
    parser.add_argument("--timing-only", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--out", metavar="DIR", help="write the report, timeline and trace of each launch")


def main(arguments: argparse.Namespace) -> int:
    for word in (*arguments.unexpected, *getattr(arguments, "later_parameters", ())):
        raise InputError(f"what is '{word}'? Give a macro as -D NAME=VALUE, and the program's arguments after --")
    if arguments.out is not None:
        check_destination(arguments.out)
    try:
        result = run_program(
            arguments.file,
            arguments.passed_on,
            defines=macros(arguments.defines),
            include_dirs=arguments.include_dirs,
            time_limit=arguments.time_limit,
            echo=None if arguments.json else sys.stdout,
            data=not arguments.timing_only,
            **given_options(arguments),
        )
    except KernelError as error:
        result = error.run
    try:
        written = [] if arguments.out is None else result.save(arguments.out)
    finally:
        print(json.dumps(result.to_dict()) if arguments.json else "\n" * bool(result.output) + repr(result))
    if written and not arguments.json:
        print(f"wrote      {written[0]} and {len(written) - 1} more files")
    elif arguments.out is not None and not written:
        print(f"perfmodel: no launch ran to its end, so {arguments.out} is left without a run", file=sys.stderr)
    return FAULT if result.faults else FINE
