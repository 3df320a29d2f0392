"""`perfmodel check`."""

from __future__ import annotations

import argparse
import json
import os
from dataclasses import asdict

from perfmodel.cli import FAULT, FINE, INTERRUPTED
from perfmodel.cli.arguments import macros
from perfmodel.cpp.kernel import SourceKernel
from perfmodel.cpp.source.request import KernelSource
from perfmodel.model.device import DEFAULT_DEVICE, load_device
from perfmodel.model.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="the C++ file with a kernel's entry, or folders with operators"
    )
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
    parser.add_argument(
        "--kernels", type=int, metavar="N", help="for folders: compile N kernels of each operator; 4 by default"
    )
    parser.add_argument("--no-host", action="store_true", help="for folders: of the host code, build only definitions")
    parser.add_argument("--workers", type=int, metavar="N", help="local processes; one for each processor by default")


def main(arguments: argparse.Namespace) -> int:
    if all(os.path.isdir(path) for path in arguments.paths):
        return _check_folders(arguments)
    for path in (path for path in arguments.paths if not os.path.exists(path)):
        raise InputError(f"there is no file or folder {path}")
    if len(arguments.paths) > 1:
        raise InputError("give one C++ file, or any number of folders")
    if arguments.kernels is not None or arguments.no_host:
        raise InputError("--kernels and --no-host are for operators' folders")
    return _check_file(arguments)


def _check_folders(arguments: argparse.Namespace) -> int:
    from perfmodel.studies.support.checking import DEFAULT_KERNELS, check_operators

    if arguments.entry or arguments.defines or arguments.include_dirs:
        raise InputError("--entry, -D and -I are for a C++ file; an operator's build files give its own")
    results = check_operators(
        arguments.paths,
        sources=arguments.sources,
        device=arguments.device,
        kernels=DEFAULT_KERNELS if arguments.kernels is None else arguments.kernels,
        with_host=not arguments.no_host,
        workers=arguments.workers,
    )
    print(json.dumps(results.to_dict()) if arguments.json else results)
    return INTERRUPTED if results.unfinished else FINE if results.can_run else FAULT


def _check_file(arguments: argparse.Namespace) -> int:
    defines = macros(arguments.defines)
    source = KernelSource.of(arguments.paths[0], arguments.entry, arguments.include_dirs, defines, arguments.sources)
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
