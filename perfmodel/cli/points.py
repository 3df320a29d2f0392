"""What `sweep` and `tune` share: lists of values in, and a table of points out."""

from __future__ import annotations

import argparse
import math
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any

from perfmodel.cli.arguments import add_workload_arguments, given_options, given_parameters, literal
from perfmodel.engine.interrupts import interrupts_deferred
from perfmodel.model.errors import InputError
from perfmodel.studies.sweeping.saving import Destination
from perfmodel.studies.sweeping.tables import Row

if TYPE_CHECKING:
    import pandas as pd

_RANGE = re.compile(r"(-?\d{1,18})\.\.(-?\d{1,18})(?::(\d{1,18}))?")
_CONNECT_SECONDS = 5


def add_point_arguments(parser: argparse.ArgumentParser) -> None:
    add_workload_arguments(parser, "VALUES")
    parser.epilog = "VALUES is one value, a list (8,64,4096) or a range with both ends (1..64, 512..4096:512)."
    parser.add_argument("--out", metavar="DIR", help="write the table as CSV, and plots of it")
    add_worker_arguments(parser)


def add_worker_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workers", type=int, metavar="N", help="local processes; one for each processor by default")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")


def parameter_values(arguments: argparse.Namespace) -> dict[str, Any]:
    """For each parameter, one value or an iterator over several."""
    return {name: _values(name, text) for name, text in given_parameters(arguments).items()}


def given_values(arguments: argparse.Namespace) -> dict[str, Any]:
    values = parameter_values(arguments)
    for name, option in given_options(arguments).items():
        if name in values:
            raise InputError(f"{name} is given twice")
        values[name] = _values(name, option) if isinstance(option, str) else option
    return values


def _values(name: str, text: str) -> Any:
    """One value, or an iterator over several."""
    parts: list[Sequence[Any]] = []
    for word in map(str.strip, _outside_brackets(text)):
        if not word:
            raise InputError(f"{name}={text} has an empty value; write lists without spaces, as in {name}=8,64")
        if match := _RANGE.fullmatch(word):
            first, last, step = map(int, match.groups("1"))
            if first > last or not step:
                raise InputError(f"{name}={word} must go upwards, in steps of 1 or more")
            parts.append(range(first, last + 1, step))
        else:
            parts.append([literal(word)])
    return parts[0][0] if len(parts) == 1 and not match else (value for part in parts for value in part)


def _outside_brackets(text: str) -> list[str]:
    """The text cut at its commas, except those within a list such as `[0,1]`."""
    words: list[str] = []
    depth = 0
    for part in text.split(","):
        words.append(f"{words.pop()},{part}" if depth > 0 else part)
        depth += part.count("[") - part.count("]")
    return words


@contextmanager
def executor_for(arguments: argparse.Namespace) -> Iterator[Any]:
    """The Dask client, if one is asked for. Inside, the user's code prints to standard error, not into the table."""
    with redirect_stdout(sys.stderr):
        if arguments.scheduler is None:
            yield None
            return
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install 'perfmodel[dask]'") from None
        try:
            client = Client(arguments.scheduler, timeout=_CONNECT_SECONDS)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler at {arguments.scheduler}: {error}") from None
        with client:
            yield client


def save_and_print(destination: Destination | None, table: Callable[[], pd.DataFrame], text: Callable[[], str]) -> None:
    """The file comes first, since printing can wait for ever on its reader. The text is printed in any case."""
    try:
        if destination:
            with interrupts_deferred():
                points = table()
                path = destination.write_table(points)
            if points.attrs["interrupted"]:
                print(f"perfmodel: the finished points are in {path}", file=sys.stderr)
    finally:
        print(text(), flush=True)
    if destination and not points.attrs["interrupted"]:
        destination.write_plots(points)


def as_text(rows: Sequence[Row], parameters: Sequence[str]) -> str:
    """Aligned columns, with a failed point's reason in place of its figures."""
    formats = {"task_us": ",.2f", "bound": "", "cores_used": "d", "ub_kib": ".1f", "hbm_tb_s": ".2f"}
    header = [*parameters, *formats]
    lines = [
        [str(row[name]) for name in parameters]
        + ([] if row["error"] else [format(row[name], spec) for name, spec in formats.items()])
        for row in rows
    ]
    widths = [max(len(line[at]) for line in (header, *lines) if at < len(line)) for at in range(len(header))]
    reasons = [None, *(row["error"] or _remarks(row) for row in rows)]
    return "\n".join(
        "  ".join([*map(str.rjust, line, widths), *([reason] if reason else [])])
        for line, reason in zip((header, *lines), reasons, strict=True)
    )


def _remarks(row: Row) -> str:
    return "; ".join(["verified"] * bool(row["verified"]) + [f"warnings: {row['warnings']}"] * bool(row["warnings"]))


def as_json(value: Any) -> Any:
    """JSON has no infinity or NaN, and a parameter may be either."""
    if isinstance(value, dict):
        return {name: as_json(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(as_json, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
