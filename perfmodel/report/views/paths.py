"""Keeps the folders of the machine that made a page out of that page."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from perfmodel.report.analysis.source_lines import split_site
from perfmodel.report.run_report import RunReport

_FOLDERS = re.compile(r"""(?<![\w./\\*)\]])(?P<top>(?:[A-Za-z]:)?[/\\][^\s/\\'"]+[/\\])(?:[^\s/\\'"]+[/\\]+)*""")


class ShortPaths:
    """A file that the run knows goes by its name, with as many of its folders as tell it from a namesake."""

    def __init__(self, run: RunReport, sites: Iterable[str] = ()) -> None:
        places = [*sites, *(place for finding in run.findings for place in finding.locations)]
        given = [run.name, run.device.name, *map(str, run.parameters.values())]
        files = {Path(file): file for file in [*(split_site(place)[0] for place in places), *given]}
        self._names = {file: _shortest(path, files) for path, file in files.items() if path.is_absolute()}
        self._known = re.compile("|".join(map(re.escape, sorted(self._names, key=len, reverse=True))) or "(?!)")

    def __call__(self, text: str) -> str:
        """Any other path loses all its folders. What starts with no folder of this machine is no path."""
        shortened = self._known.sub(lambda match: self._names[match[0]], text)
        return _FOLDERS.sub(lambda match: "" if os.path.isdir(match["top"]) else match[0], shortened)


def _shortest(path: Path, others: Iterable[Path]) -> str:
    namesakes, count = [other for other in others if other.name == path.name and other != path], 1
    while count < len(path.parts) - 1 and any(other.parts[-count:] == path.parts[-count:] for other in namesakes):
        count += 1
    return "/".join(path.parts[-count:])
