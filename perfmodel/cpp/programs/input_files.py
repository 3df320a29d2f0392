"""Finds and runs the Python script that makes a program's input files."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from perfmodel.cpp.operators.cmake import CMakeCommand
from perfmodel.model.errors import InputError

_MOST_SECONDS = 600
_COMMAND_KEYWORDS = ("COMMAND", "COMMENT", "DEPENDS", "OUTPUT", "BYPRODUCTS", "WORKING_DIRECTORY", "VERBATIM")


@dataclass(frozen=True)
class DataScript:
    path: Path
    arguments: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    """The files that the program's build makes with it, from the build's folder. None if the user is to run it."""

    def run_if_needed(self, folder: Path) -> None:
        """Runs it if the build would, which is when one of its outputs is missing."""
        if not all((folder / output).exists() for output in self.outputs):
            self.run(folder)

    def run(self, folder: Path) -> None:
        command = [sys.executable, str(self.path), *self.arguments]
        try:
            for output in self.outputs:
                (folder / output).parent.mkdir(parents=True, exist_ok=True)
            subprocess.run(command, cwd=folder, input=b"", capture_output=True, check=True, timeout=_MOST_SECONDS)
        except OSError as error:
            raise InputError(f"cannot make the program's input files in {error.filename}: {error.strerror}") from None
        except subprocess.TimeoutExpired:
            raise InputError(f"{self.path} has not made the program's input files after {_MOST_SECONDS} s") from None
        except subprocess.CalledProcessError as error:
            last_line = error.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"{self.path} failed to make the program's input files: {last_line}") from None


def data_script(
    main: Path, commands: Sequence[CMakeCommand], targets: Sequence[str], copied: Mapping[str, Path]
) -> DataScript | None:
    """The one that building `targets` runs, or else one beside `main` that is named as the vendor's samples name it."""
    needed = _prerequisites(commands, targets)
    for command in (each for each in commands if each.name == "add_custom_command"):
        outputs = tuple(map(os.path.normpath, command.after("OUTPUT")))
        for place, word in enumerate(command.arguments if needed.intersection(outputs) else ()):
            script = copied.get(os.path.normpath(word), command.folder / word)
            if word.endswith(".py") and script.is_file() and "COMMAND" in command.arguments[:place]:
                rest = takewhile(lambda argument: argument not in _COMMAND_KEYWORDS, command.arguments[place + 1 :])
                return DataScript(script, tuple(rest), outputs)
    homes = (main.parent / "scripts", main.parent)
    return next((DataScript(script) for home in homes for script in sorted(home.glob("gen_data*.py"))), None)


def _prerequisites(commands: Sequence[CMakeCommand], targets: Sequence[str]) -> set[str]:
    """The targets and files that are built along with these targets."""
    rules = [each for each in commands if each.name in ("add_dependencies", "add_custom_target")]
    needed = {*targets, *(each.arguments[0] for each in rules if each.arguments[1:2] == ("ALL",))}
    while (
        more := {os.path.normpath(word) for each in rules if each.arguments[0] in needed for word in each.arguments}
        - needed
    ):
        needed |= more
    return needed
