"""C's loops, each with an end even when the kernel's has none, and its assertions and printing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from operator import index
from typing import Any

from perfmodel.ascendc.reg.registers import loop
from perfmodel.engine.source import here
from perfmodel.model.errors import fault
from perfmodel.model.symbolic import concrete

MOST_TRIPS = 5_000_000


def trips() -> Iterator[int]:
    """The trips of a loop that ends with `break`."""
    yield from range(MOST_TRIPS)
    raise fault("runaway", f"a loop has not ended after {MOST_TRIPS:,} trips; check its condition", here())


def steps(first: Any, end: Any, step: Any = 1, highest: int | None = None) -> Iterator[Any]:
    """Like `range`, and cores whose bounds differ only by an offset stay in step.

    `highest` is the most that the loop's variable can hold.
    """
    count = 0 if first >= end else index(-((first - end) // step)) if step > 0 else MOST_TRIPS + 1
    wraps = highest is not None and count and first + count * step > highest
    if wraps:
        count = index((highest - first) // step) + 1
    for trip in range(count) if count <= MOST_TRIPS else trips():
        yield first + trip * step
    if wraps:
        message = f"a loop does not stop at {end:,}, since its variable wraps after {highest:,}; widen the variable"
        raise fault("runaway", message, here())


def _formatted(template: str, values: tuple[Any, ...]) -> str:
    plain = re.sub(r"(%[-+ #0-9.]*)(?:hh?|ll?|z)?([a-zA-Z%])", lambda m: m[1] + m[2].replace("p", "s"), template)
    return plain % tuple(map(concrete, values))


def printed(template: str, *values: Any) -> str:
    """What `printf` writes."""
    return _formatted(template, values)


def require(condition: Any, template: str = "", *values: Any) -> None:
    if not condition:
        raise fault("assertion", f"an assertion fails. {_formatted(template, values)}".strip(), here())


def source_lines(files: dict[str, str]) -> dict[int, str]:
    """A module's table of places, from pairs of `Python line:C++ line` for each file."""
    pairs = ((file, *pair.split(":")) for file, text in files.items() for pair in text.split())
    return {int(python): f"{file}:{line}" for file, python, line in pairs}


def hardware_steps(first: int, end: int, step: int) -> Iterator[int]:
    """`steps` as a hardware loop, inside a vector function."""
    return (first + trip * step for trip in loop(len(range(first, end, step))))
