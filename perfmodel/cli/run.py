"""`perfmodel run`."""

from __future__ import annotations

import argparse
import json
import os
import sys
from contextlib import redirect_stdout
from typing import Any

from perfmodel.api.results import Run, stopped_as_dict
from perfmodel.api.workloads.catalog import names_operator
from perfmodel.api.workloads.running import run
from perfmodel.cli import FAULT, FINE
from perfmodel.cli.arguments import add_workload_arguments, assignments, given_options, given_parameters, literal
from perfmodel.cli.earlier_files import cleared_on_failure
from perfmodel.cli.listing import list_operator
from perfmodel.model.errors import InputError, KernelError
from perfmodel.report.views.folder import Folder
from perfmodel.report.views.saving import FILES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_workload_arguments(parser)
    parser.add_argument("--timing-only", action="store_true", help="checks and timing, without tensors")
    parser.add_argument("--no-verify", action="store_true", help="compute the outputs, but skip the reference")
    parser.add_argument("--rule", help="compare by strict, exact or vendor, in place of the kernel's own tolerance")
    parser.add_argument("--seed", type=int, help="for the inputs")
    for option, meaning in (
        ("--input", "an input: .npy, or raw"),
        ("--golden", "an expected output: .npy, or raw; or for an operator, your own golden.py without a NAME"),
    ):
        parser.add_argument(option, action="append", default=[], metavar="NAME=FILE", help=meaning)
    parser.add_argument("--out", metavar="DIR", help="write report.html, timeline.png, trace.json and msprof's CSV")


def _golden(words: list[str]) -> str | dict[str, str]:
    is_code = len(words) == 1 and ("=" not in words[0] or os.path.exists(words[0]))
    return words[0] if is_code else assignments(words)


def _run_to_its_end(kernel: str, keywords: dict[str, Any]) -> Run:
    """The run even if it is faulty. Raises `KernelError` only if a fault stopped it."""
    try:
        return run(kernel, **keywords)
    except KernelError as error:
        if not isinstance(error.run, Run):
            raise
        return error.run


def main(arguments: argparse.Namespace) -> int:
    parameters = given_parameters(arguments)
    if not parameters and not arguments.input and names_operator(arguments.kernel, {"sources": arguments.sources}):
        return list_operator(arguments.kernel, arguments.sources or (), arguments.device, as_object=arguments.json)
    keywords: dict[str, Any] = {"data": not arguments.timing_only, "verify": not arguments.no_verify}
    keywords |= {"rule": arguments.rule, "seed": arguments.seed, **given_options(arguments)}
    keywords |= {name: literal(text) for name, text in parameters.items()}
    files = {"inputs": assignments(arguments.input), "golden": _golden(arguments.golden)}
    keywords |= {name: paths for name, paths in files.items() if paths}
    if arguments.golden and not (keywords["data"] and keywords["verify"]):
        raise InputError("--golden would not be checked with --timing-only or --no-verify")
    folder = None if arguments.out is None else Folder(arguments.out, FILES)  # refused before the work is done
    try:
        with cleared_on_failure(folder), redirect_stdout(sys.stderr if arguments.json else sys.stdout):
            result = _run_to_its_end(arguments.kernel, keywords)
    except KernelError as error:
        print(json.dumps(stopped_as_dict(error.findings)) if arguments.json else error)
        return FAULT
    try:
        written = [] if arguments.out is None else result.save(arguments.out)
    finally:
        print(json.dumps(result.to_dict()) if arguments.json else result)
    if written and not arguments.json:
        print(f"wrote      {written[0]} and {len(written) - 1} more files")
    return FAULT if result.faults else FINE
