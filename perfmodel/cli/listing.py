"""`perfmodel list`."""

from __future__ import annotations

import argparse
import inspect
import json
import sys
import textwrap
from collections.abc import Sequence
from contextlib import redirect_stdout

from perfmodel.api.workloads.catalog import built_in_names, find_workload, names_operator
from perfmodel.cli import FINE
from perfmodel.cli.arguments import add_sources_argument
from perfmodel.model.device import device_names, load_device


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "kernels", nargs="*", metavar="KERNEL", help="only these; FILE.py:NAME or an operator's folder too"
    )
    add_sources_argument(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def main(arguments: argparse.Namespace) -> int:
    if len(arguments.kernels) == 1 and names_operator(arguments.kernels[0]):
        return list_operator(arguments.kernels[0], arguments.sources or (), None, as_object=arguments.json)
    with redirect_stdout(sys.stderr):
        workloads = [find_workload(name) for name in arguments.kernels or built_in_names()]
    defaults = {w.name: {name: _shown(value) for name, value in w.defaults.items()} for w in workloads}
    devices = {name: load_device(name).description for name in device_names()}
    if arguments.json:
        kernels = {w.name: {"description": w.description, "parameters": defaults[w.name]} for w in workloads}
        print(json.dumps({"kernels": kernels, "devices": devices}))
        return FINE
    print("Kernels, with their parameters' defaults")
    for workload in workloads:
        print(f"  {workload.name:<18} {workload.description}")
        parameters = " ".join(f"{name}={value}" for name, value in defaults[workload.name].items())
        print(textwrap.fill(parameters, 110, initial_indent=" " * 21, subsequent_indent=" " * 21))
    print("Devices")
    for name, description in devices.items():
        print(f"  {name:<18} {description}")
    return FINE


def list_operator(folder: str, sources: Sequence[str], device: str | None, *, as_object: bool) -> int:
    from perfmodel.api.operators.listing import listing_for_json
    from perfmodel.api.operators.operator import Operator

    operator = Operator(folder, sources, device)
    print(json.dumps(listing_for_json(operator.definition)) if as_object else operator)
    return FINE


def _shown(value: object) -> str:
    if value is inspect.Parameter.empty:
        return "(required)"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
