"""`perfmodel test`."""

from __future__ import annotations

import argparse
import json

from perfmodel.cli import FAULT, FINE, INTERRUPTED
from perfmodel.cli.arguments import add_option_arguments, given_options
from perfmodel.cli.points import add_worker_arguments, executor_for
from perfmodel.engine.interrupts import interrupts_deferred
from perfmodel.studies.suites.junit import check_destination
from perfmodel.studies.suites.suite import DEFAULT_MAX_MIB, DEFAULT_TIMEOUT, run_tests

_LISTS = (
    ("--operator", "operators", "NAME", "test only this operator"),
    ("--case", "cases", "NAME", "run only this case"),
    ("--skip", "skip", "NAME", "leave out this operator or case"),
    ("--table", "table", "FILE", "your own table of cases, in place of the operator's"),
)
_OWN_OPTIONS = ("operators", "cases", "skip", "table", "golden", "per_operator", "max_mib", "timeout", "rule", "seed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "In a NAME, * stands for any text. This command runs the code in DIR, as a build does."
    parser.add_argument("folder", metavar="DIR", help="an operator's folder, or a folder with operators below it")
    for flag, name, value, meaning in _LISTS:
        parser.add_argument(flag, dest=name, action="append", default=[], metavar=value, help=f"{meaning}; repeatable")
    parser.add_argument("--golden", metavar="FILE", help="your own golden.py, in place of the operator's")
    parser.add_argument("--per-operator", type=int, metavar="N", help="run a sample of N cases of each operator")
    for flag, default, value, meaning in (
        ("--max-mib", DEFAULT_MAX_MIB, "MIB", "skip a case whose tensors are larger"),
        ("--timeout", DEFAULT_TIMEOUT, "SECONDS", "stop a case whose kernel or golden takes longer"),
    ):
        parser.add_argument(flag, type=float, default=default, metavar=value, help=f"{meaning}; {default} by default")
    parser.add_argument("--rule", help="compare by strict, exact or vendor, in place of the golden's own tolerance")
    parser.add_argument("--seed", type=int, default=0, help="for the inputs")
    parser.add_argument("--junit", metavar="FILE", help="also write the results as JUnit XML")
    add_worker_arguments(parser)
    add_option_arguments(parser)


def main(arguments: argparse.Namespace) -> int:
    if arguments.junit is not None:
        check_destination(arguments.junit)
    keywords = {name: getattr(arguments, name) for name in _OWN_OPTIONS} | given_options(arguments)
    with executor_for(arguments) as executor:
        results = run_tests(arguments.folder, executor=executor, workers=arguments.workers, **keywords)
    try:
        if arguments.junit is not None:
            with interrupts_deferred():
                results.save_junit(arguments.junit)
    finally:
        print(json.dumps(results.to_dict()) if arguments.json else results)
    return INTERRUPTED if results.unfinished else FINE if results.passed else FAULT
