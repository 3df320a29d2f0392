"""The folder of a program's run, which holds the files of one launch or a folder for each of several."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from perfmodel.api.results import Run
from perfmodel.report.views.folder import Folder
from perfmodel.report.views.saving import FILES

_LAUNCH_FOLDER = re.compile(r"launch-[1-9][0-9]*")


def check_destination(path: str | os.PathLike[str]) -> None:
    """Raises `InputError` if `save_launches` could not write there, whatever the number of launches."""
    for launch in _launch_folders(Folder(path, FILES).path):
        Folder(launch, FILES)


def save_launches(launches: Sequence[Run], path: str | os.PathLike[str]) -> list[Path]:
    top = Folder(path).path
    places = [top] if len(launches) == 1 else [top / f"launch-{number + 1}" for number in range(len(launches))]
    for place in places:
        Folder(place, FILES)  # If one of them is refused, nothing is written.
    written = [file for run, place in zip(launches, places, strict=True) for file in run.save(place)]
    if top not in places:
        Folder(top).remove(FILES)
    for earlier in set(_launch_folders(top)).difference(places):
        # A link leads to a folder of the user's choice, and so to a run that they may want to keep.
        if earlier.is_dir() and not earlier.is_symlink() and Folder(earlier).remove(FILES):
            with suppress(OSError):  # It still holds files of the user's.
                earlier.rmdir()
    return written


def _launch_folders(top: Path) -> list[Path]:
    return [path for path in top.glob("launch-*") if _LAUNCH_FOLDER.fullmatch(path.name)]
