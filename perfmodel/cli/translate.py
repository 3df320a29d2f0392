"""`perfmodel translate`."""

from __future__ import annotations

import argparse

from perfmodel.cli import FINE
from perfmodel.frontend import translate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help="the C++ file that holds the kernel's entry")
    parser.add_argument(
        "-I", dest="include_dirs", action="append", default=[], metavar="DIR", help="search it for includes"
    )
    parser.add_argument(
        "-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]", help="define a macro"
    )
    parser.add_argument("--entry", help="the kernel, if there are several or it is a template: 'add<float, 256>'")


def main(arguments: argparse.Namespace) -> int:
    definitions = (text.partition("=") for text in arguments.defines)
    defines = {name: value if equals else "1" for name, equals, value in definitions}
    print(translate(arguments.source, arguments.entry, arguments.include_dirs, defines), end="")
    return FINE
