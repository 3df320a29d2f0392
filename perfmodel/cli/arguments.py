"""The arguments that several commands share."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from perfmodel.model.errors import InputError

_WORDS = {"true": True, "false": False, "none": None}
_RESERVED_UB = {"asc_reserved_ubuf": "the vendor's library", "vf_stack_reserved_ubuf": "spilled registers"}


def add_workload_arguments(parser: argparse.ArgumentParser, values: str = "VALUE") -> None:
    parser.add_argument("kernel", help="a built-in kernel, FILE.py:NAME, or an operator's folder")
    parser.add_argument("parameters", nargs="*", metavar=f"NAME={values}", help="see perfmodel list")
    add_option_arguments(parser)


def add_option_arguments(parser: argparse.ArgumentParser) -> None:
    add_sources_argument(parser)
    parser.add_argument("--device", help="950pr (the default), another that perfmodel list shows, or FILE.toml")
    parser.add_argument("--l2-start", help="what L2 holds at the start: streaming (the default), empty or inputs")
    parser.add_argument("--code-start", help="the kernel's code in the cores' caches: cold (the default) or warm")
    parser.add_argument("--first-launch", action="store_true", default=None, help="the first launch of a process")
    parser.add_argument(
        "--no-auto-sync",
        dest="auto_sync",
        action="store_false",
        default=None,
        help="the compiler's automatic synchronisation is off",
    )
    parser.add_argument(
        "--no-lockstep",
        dest="lockstep",
        action="store_false",
        default=None,
        help="run a Python kernel once for each core",
    )
    meaning = "run on after a fault that a device survives, to get the time and the later findings"
    parser.add_argument("--keep-going", action="store_true", default=None, help=meaning)
    for name, user in _RESERVED_UB.items():
        flag, meaning = f"--cce-disable-{name.replace('_', '-')}", f"the compiler reserves no UB for {user}"
        parser.add_argument(flag, dest=name, action="store_false", default=None, help=meaning)
    parser.add_argument("--max-commands", type=int, metavar="N", help="stop a core after this many commands")
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def add_sources_argument(parser: argparse.ArgumentParser) -> None:
    meaning = "other checkouts that an operator's code needs, such as opbase; also PERFMODEL_SOURCES"
    parser.add_argument("--sources", nargs="+", action=_Sources, metavar="DIR", help=meaning)


class _Sources(argparse.Action):
    """Takes the folders after the option. `NAME=VALUE` words among them are kept apart, as parameters."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, words: Any, option: str | None = None) -> None:
        parameters = [word for word in words if "=" in word and not os.path.isdir(word)]
        namespace.sources = [*(namespace.sources or ()), *(word for word in words if word not in parameters)]
        namespace.later_parameters = [*getattr(namespace, "later_parameters", ()), *parameters]


def given_parameters(arguments: argparse.Namespace) -> dict[str, str]:
    return assignments([*arguments.parameters, *getattr(arguments, "later_parameters", ())])


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    start = ("l2_start", "code_start", "first_launch")
    names = ("sources", "device", *start, "auto_sync", "lockstep", "keep_going", "max_commands", *_RESERVED_UB)
    return {name: getattr(arguments, name) for name in names if getattr(arguments, name) is not None}


def assignments(words: Sequence[str]) -> dict[str, str]:
    """`NAME=TEXT` words as a dict."""
    found: dict[str, str] = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not (name and equals and text):
            raise InputError(f"expected NAME=VALUE, not '{word}'")
        if name in found:
            raise InputError(f"{name} is given twice")
        found[name] = text
    return found


def macros(words: Sequence[str]) -> dict[str, str]:
    """The words of `-D`. As for a compiler, a bare name is defined as 1."""
    definitions = (word.partition("=") for word in words)
    return {name: value if equals else "1" for name, equals, value in definitions}


def literal(text: str) -> Any:
    """A number, true, false or none if the text is one; otherwise the text."""
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        return float(text)
    return _WORDS.get(text.lower(), text)
