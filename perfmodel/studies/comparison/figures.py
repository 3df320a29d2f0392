"""Two profiles, figure by figure."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from perfmodel.api.results import Run
from perfmodel.model.errors import InputError
from perfmodel.studies.comparison.profiles import FIGURES, Profile, profile_of_run, read_profile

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
