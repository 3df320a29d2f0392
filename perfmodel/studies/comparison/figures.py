"""Two profiles, figure by figure."""

from __future__ import annotations

import math
import os
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from perfmodel.api.results import Run
from perfmodel.model.errors import InputError
from perfmodel.studies.comparison.profiles import DURATION, FIGURES, Profile, profile_of_run, read_profile

if TYPE_CHECKING:
    import pandas as pd

Side = Run | str | os.PathLike[str]


class Comparison(NamedTuple):
    run: Profile
    other: Profile

    @property
    def rows(self) -> dict[str, tuple[float | None, float | None, float | None]]:
        """Each figure on both sides, and the first over the second."""
        pairs = {name: (self.run.figures[name], self.other.figures[name]) for name in FIGURES}
        return {name: (a, b, a / b if a is not None and b else None) for name, (a, b) in pairs.items()}

    @property
    def slowdown(self) -> float:
        """How many per cent longer the second takes than the first."""
        first, second = (side.figures[DURATION] or 0 for side in self)
        if not first:
            raise InputError(f"{self.run.name} has a duration of zero, so nothing can be compared with it")
        return slowdown_of(first, second)


def slowdown_of(old_us: float, new_us: float) -> float:
    """In per cent. It is rounded, so that a time that is just at a limit is not taken to be over it."""
    return round(100 * (new_us / old_us - 1), 9) + 0.0


def slowdown_text(slowdown: float) -> str:
    """A small change gets more digits, since it fails a limit of zero."""
    return f"{slowdown:+.2f}%" if abs(slowdown) >= 0.01 or not slowdown else f"{slowdown:+.1g}%"


def allowed_slowdown(given: object) -> float:
    """A number of per cent, with or without the sign."""
    with suppress(ValueError):
        if 0 <= (limit := float(str(given).removesuffix("%"))) < math.inf:
            return limit
    raise InputError(f"max_slowdown is a number of per cent, zero or more, such as 5, and not {given!r}")


def comparison_of(run: Side, other: Side, op: str | None = None) -> Comparison:
    first = _profile(run, op, "")
    return Comparison(first, _profile(other, op, first.name))


def compare(run: Side, other: Side, op: str | None = None) -> pd.DataFrame:
    """Each side is a `Run`, a run's folder or msprof's output. `op` chooses among the operators in a profile."""
    import pandas as pd

    rows = comparison_of(run, other, op).rows
    return pd.DataFrame(list(rows.values()), list(rows), ["run", "other", "ratio"], float)


def _profile(side: Side, op: str | None, hint: str) -> Profile:
    if isinstance(side, Run):
        return profile_of_run(side)
    if not isinstance(side, str | os.PathLike):
        raise InputError(f"compare takes runs or paths, not {type(side).__name__}")
    return read_profile(side, op, hint)
