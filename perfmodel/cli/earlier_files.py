"""Keeps the files of an earlier run in `--out` from passing for those of a run that has failed."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from perfmodel.model.errors import InputError
from perfmodel.report.views.folder import Folder


@contextmanager
def cleared_on_failure(folder: Folder | None) -> Iterator[None]:
    """Refused input and an interruption say nothing about the kernel, so they leave the folder as it is."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit):
        if folder is not None:
            _clear(folder)
        raise


def _clear(folder: Folder) -> None:
    """It raises nothing, since that would hide why the run failed."""
    try:
        removed = ", and the earlier files there are removed" if folder.remove(folder.names) else ""
        print(f"perfmodel: there is no result, so nothing is written to {folder.path}{removed}", file=sys.stderr)
    except InputError as error:
        print(f"perfmodel: the files of an earlier run may remain; {error}", file=sys.stderr)
