"""`perfmodel check`."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict

from perfmodel.cli import FAULT, FINE
from perfmodel.cpp.kernel import SourceKernel
from perfmodel.cpp.source.request import KernelSource
from perfmodel.model.device import DEFAULT_DEVICE, load_device


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help="the C++ file that holds the kernel's entry")
    parser.add_argument(
        "-I", dest="include_dirs", action="append", default=[], metavar="DIR", help="search it for includes"
    )
    parser.add_argument(
        "-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]", help="define a macro"
    )
    parser.add_argument("--entry", help="the kernel, if there are several or it is a template: 'add<float, 256>'")
    parser.add_argument(
        "--sources", action="extend", nargs="+", default=[], metavar="DIR", help="checkouts that hold other headers"
    )
    parser.add_argument("--device", default=DEFAULT_DEVICE, help="the device to compile for: a name or a TOML file")
    parser.add_argument("--json", action="store_true", help="print JSON")


def main(arguments: argparse.Namespace) -> int:
    definitions = (text.partition("=") for text in arguments.defines)
    defines = {name: value if equals else "1" for name, equals, value in definitions}
    source = KernelSource.of(arguments.source, arguments.entry, arguments.include_dirs, defines, arguments.sources)
    device = load_device(arguments.device)
    kernel = SourceKernel(source, device)
    findings, undefined = kernel.findings(device), kernel.undefined_tiling_struct(device)
    can_run = not any(finding.severity == "fault" for finding in findings)
    if arguments.json:
        facts = {"kernel": kernel.__name__, "device": device.name, "parameters": list(kernel.__signature__.parameters)}
        print(json.dumps(facts | {"can_run": can_run, "findings": list(map(asdict, findings))}, indent=2))
    else:
        verdict = "and reaches nothing unsupported" if can_run else "but cannot run"
        print(f"{kernel.__name__}{kernel.__signature__} compiles for {device.name}, {verdict}.")
        if undefined:
            print(
                "Its tiling struct is defined nowhere, so the values given at a launch will decide its fields' types."
            )
        for finding in findings:
            print(f"{finding.severity}: {finding}")
    return FINE if can_run else FAULT
