"""The command line. Each command is a module with `add_arguments(parser)` and `main(arguments) -> exit status`."""

from __future__ import annotations

import argparse
import gc
import json
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from perfmodel.model.errors import InputError, KernelError, unknown_name

FINE, FAULT, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130

COMMANDS = {
    "list": ("listing", "show the kernels with their parameters, and the devices"),
    "run": ("run", "run one kernel: is it right, how long does it take, what bounds it"),
    "sweep": ("sweep", "time every combination of some parameter values"),
    "tune": ("tune", "find the best legal tiling"),
    "compare": ("compare", "set a run beside another, or beside msprof output"),
    "validate": ("validate", "score the timing model against measured cases"),
    "fit": ("fit", "refit a device file to measured cases"),
    "translate": ("translate", "print an Ascend C kernel as Python"),
}


def program() -> int:
    """`main` as a whole process. Most objects here are modules, so looking for garbage among them is wasted time."""
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        return _dispatch(words)
    except InputError as error:
        return _fail(str(error), BAD_INPUT, words)
    except KernelError as error:
        return _fail(str(error), FAULT, words)
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED, words)
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would otherwise complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FINE
    except OSError as error:
        return _fail(str(error), BAD_INPUT, words)
    except Exception as error:
        from perfmodel.engine.source import user_error

        if (finding := user_error(error)) is None:
            raise
        return _fail(str(finding), FAULT, words)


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
    command = import_module(f"perfmodel.cli.{module}")
    parser = argparse.ArgumentParser(prog=f"perfmodel {words[0]}", description=purpose)
    command.add_arguments(parser)
    status: int = command.main(parser.parse_intermixed_args(words[1:]))
    return status


def _fail(message: str, status: int, words: Sequence[str]) -> int:
    if "--json" in words:
        print(json.dumps({"error": message}))
    print(f"perfmodel: {message}", file=sys.stderr)
    return status
