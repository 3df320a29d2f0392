"""`perfmodel run`."""

from __future__ import annotations

import argparse
import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import Any

from perfmodel.cli import FAULT, FINE
from perfmodel.cli.arguments import add_workload_arguments, assignments, given_options, literal
from perfmodel.errors import KernelError
from perfmodel.running import run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_workload_arguments(parser)
    parser.add_argument("--timing-only", action="store_true", help="checks and timing, without tensors")
    parser.add_argument("--no-verify", action="store_true", help="compute the outputs, but skip the reference")
    parser.add_argument("--rule", help="compare by strict, exact or vendor, in place of the kernel's own tolerance")
    parser.add_argument("--seed", type=int, default=0, help="for the inputs")


def main(arguments: argparse.Namespace) -> int:
    keywords: dict[str, Any] = {"data": not arguments.timing_only, "verify": not arguments.no_verify}
    keywords |= {"rule": arguments.rule, "seed": arguments.seed, **given_options(arguments)}
    keywords |= {name: literal(text) for name, text in assignments(arguments.parameters).items()}
    try:
        with redirect_stdout(sys.stderr if arguments.json else sys.stdout):
            result = run(arguments.kernel, **keywords)
    except KernelError as error:
        if error.run is None:
            stopped = dict.fromkeys(("task_us", "bound", "cores", "verified"))
            findings = [asdict(finding) for finding in error.findings]
            print(json.dumps({**stopped, "findings": findings}) if arguments.json else error)
            return FAULT
        result = error.run
    print(json.dumps(result.to_dict()) if arguments.json else result)
    return FAULT if result.faults else FINE
