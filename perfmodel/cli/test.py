"""`perfmodel test`."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from itertools import islice

from perfmodel.cli import FAULT, FINE, INTERRUPTED
from perfmodel.cli.arguments import add_option_arguments, given_options
from perfmodel.cli.points import add_worker_arguments, executor_for, parameter_values
from perfmodel.engine.interrupts import interrupts_deferred
from perfmodel.model.errors import InputError
from perfmodel.studies.shapes.starts import SEARCH_MIB
from perfmodel.studies.suites.junit import check_destination
from perfmodel.studies.suites.listed import combinations
from perfmodel.studies.suites.suite import DEFAULT_MAX_MIB, DEFAULT_TIMEOUT, run_tests

_LISTS = (
    ("--operator", "operators", "NAME", "test only this operator"),
    ("--case", "cases", "NAME", "run only this case"),
    ("--skip", "skip", "NAME", "leave out this operator or case"),
    ("--table", "table", "FILE", "your own table of cases, in place of the operator's"),
)
_OWN_OPTIONS = (
    *("operators", "cases", "skip", "table", "golden", "per_operator", "max_mib", "timeout", "rule", "seed"),
    *("against", "max_slowdown", "search"),
)
_MOST_SHAPES = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "In a NAME, * stands for any text. This command runs the code in DIR, as a build does."
    parser.add_argument("folder", metavar="DIR", help="an operator's folder, or a folder with operators below it")
    meaning = "inputs and attributes as for sweep, in place of the tables; lists of one length go together"
    parser.add_argument("parameters", nargs="*", metavar="NAME=VALUES", help=meaning)
    parser.add_argument("--against", metavar="OLD_DIR", help="also run this earlier version, and compare the times")
    parser.add_argument("--max-slowdown", metavar="PERCENT", help="with --against: fail if a case is slower by more")
    parser.add_argument(
        "--search", action="store_true", help="try the edges of each axis, and find the smallest failure"
    )
    for flag, name, value, meaning in _LISTS:
        parser.add_argument(flag, dest=name, action="append", default=[], metavar=value, help=f"{meaning}; repeatable")
    parser.add_argument("--golden", metavar="FILE", help="your own golden.py, in place of the operator's")
    parser.add_argument("--per-operator", type=int, metavar="N", help="run a sample of N cases of each operator")
    meaning = f"skip a case whose tensors are larger; {DEFAULT_MAX_MIB} for tables and {SEARCH_MIB} in a search"
    parser.add_argument("--max-mib", type=float, metavar="MIB", help=meaning)
    meaning = f"stop a case whose kernel or golden takes longer; {DEFAULT_TIMEOUT} by default"
    parser.add_argument("--timeout", type=float, default=DEFAULT_TIMEOUT, metavar="SECONDS", help=meaning)
    parser.add_argument("--rule", help="compare by strict, exact or vendor, in place of the golden's own tolerance")
    parser.add_argument("--seed", type=int, default=0, help="for the inputs")
    parser.add_argument("--junit", metavar="FILE", help="also write the results as JUnit XML")
    parser.add_argument("--markdown", metavar="FILE", help="also write a summary in Markdown")
    add_worker_arguments(parser)
    add_option_arguments(parser)


def main(arguments: argparse.Namespace) -> int:
    junit, markdown = (
        None if path is None else check_destination(path) for path in (arguments.junit, arguments.markdown)
    )
    keywords = {name: getattr(arguments, name) for name in _OWN_OPTIONS} | given_options(arguments)
    if values := parameter_values(arguments):
        lists = {
            name: list(islice(each, _MOST_SHAPES + 1)) if isinstance(each, Iterator) else [each]
            for name, each in values.items()
        }
        keywords["shapes"] = list(islice(combinations(lists), _MOST_SHAPES + 1))
        if len(keywords["shapes"]) > _MOST_SHAPES:
            raise InputError(f"a test takes at most {_MOST_SHAPES:,} listed shapes")
    with executor_for(arguments) as executor:
        results = run_tests(arguments.folder, executor=executor, workers=arguments.workers, **keywords)
    try:
        with interrupts_deferred():
            if junit:
                results.save_junit(junit)
            if markdown:
                markdown.write_text(results.to_markdown(), "utf-8", "replace")
    finally:
        print(json.dumps(results.to_dict()) if arguments.json else results)
    return INTERRUPTED if results.unfinished else FINE if results.passed else FAULT
