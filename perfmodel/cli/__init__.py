"""The command line. Each command is a module with `add_arguments(parser)` and `main(arguments) -> exit status`."""

from __future__ import annotations

import argparse
import gc
import json
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from perfmodel.cli.streams import guarded_streams
from perfmodel.engine.host_memory import memory_shortage
from perfmodel.engine.interrupts import stops_as_interrupts
from perfmodel.model.errors import InputError, KernelError, fault, unknown_name
from perfmodel.model.source_files import SOURCE_SUFFIXES

FINE, FAULT, BAD_INPUT, INTERNAL_ERROR, INTERRUPTED = 0, 1, 2, 3, 130
_SIGNALLED = 128
"""Shells report a command that a signal stopped as this plus the signal's number."""

COMMANDS = {
    "list": ("listing", "show the kernels with their parameters, and the devices"),
    "run": ("run", "run one kernel: is it right, how long does it take, what bounds it"),
    "test": ("test", "run the test cases of an operator, or of all the operators in a folder"),
    "sweep": ("sweep", "time every combination of some parameter values"),
    "tune": ("tune", "find the best legal tiling"),
    "compare": ("compare", "set a run beside another, or beside msprof output"),
    "validate": ("validate", "score the timing model against measured cases"),
    "fit": ("fit", "refit a device file to measured cases"),
    "check": ("check", "compile an Ascend C file or operators, and list what they reach that the model lacks"),
}
_PROGRAM_PURPOSE = "run a file's own main(), and check and time every kernel that it launches"


def program() -> int:
    """The entry point. It seldom collects garbage, because most objects come from imports and live to the end."""
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    signals: list[int] = []
    with guarded_streams() as output, stops_as_interrupts(signals):
        try:
            status = _dispatch(words)
            output.flush()
        except (Exception, KeyboardInterrupt) as error:
            message, status = _explained(error)
            if "--json" in words and not output.is_used:
                print(json.dumps({"error": message}))
            print(f"perfmodel: {message}", file=sys.stderr)
        if output.loss:
            print(f"perfmodel: cannot write to standard output: {output.loss}", file=sys.stderr)
            status = status or BAD_INPUT
    return _SIGNALLED + signals[0] if status == INTERRUPTED and signals else status


def _explained(error: Exception | KeyboardInterrupt) -> tuple[str, int]:
    """The message and the exit status for an exception that ended a command."""
    if isinstance(error, KeyboardInterrupt):
        return "interrupted", INTERRUPTED
    if shortage := memory_shortage(error):
        return shortage, BAD_INPUT
    if isinstance(error, KernelError):
        return str(error), FAULT
    if isinstance(error, InputError | OSError):
        return str(error), BAD_INPUT
    import traceback

    from perfmodel.engine.source import user_error

    if (finding := user_error(error)) is not None:
        return str(finding), FAULT
    traceback.print_exception(error)
    return f"internal error: {type(error).__name__}: {error}", INTERNAL_ERROR


def _names_program(word: str) -> bool:
    is_source = word.lower().endswith(SOURCE_SUFFIXES) and not os.path.isdir(word)
    return is_source and (os.path.isfile(word) or "=" not in word)


def _dispatch(words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help"):
        listed = "\n".join(f"  {name:<10} {purpose}" for name, (_, purpose) in COMMANDS.items())
        print(f"usage: perfmodel COMMAND [--help] ...\n\n{listed}", file=sys.stdout if words else sys.stderr)
        return FINE if words else BAD_INPUT
    if words[0] == "--version":
        from importlib.metadata import version

        print(f"perfmodel {version('perfmodel')}")
        return FINE
    if words[0] not in COMMANDS:
        raise unknown_name("command", words[0], COMMANDS)
    module, purpose = COMMANDS[words[0]]
    passed_on: list[str] = []
    end = words.index("--") if "--" in words else len(words)
    if module == "run" and any(map(_names_program, words[1:end])):
        module, purpose, words, passed_on = "run_program", _PROGRAM_PURPOSE, words[:end], words[end + 1 :]
    command = import_module(f"perfmodel.cli.{module}")
    parser = argparse.ArgumentParser(prog=f"perfmodel {words[0]}", description=purpose)
    command.add_arguments(parser)
    arguments = parser.parse_intermixed_args(words[1:], argparse.Namespace(passed_on=passed_on))
    try:
        status: int = command.main(arguments)
    except SystemExit as stop:
        # Its status, which may well be 0, would be taken for the verdict.
        raise fault(
            "exception", f"the workload's code called exit({stop.code!r}) before the command was done"
        ) from None
    return status
