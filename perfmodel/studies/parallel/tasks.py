"""A list of tasks, with their results as they come in."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Generic, TypeVar

from perfmodel.model.errors import InputError

Result = TypeVar("Result")

_QUIET_SECONDS = 0.3


@dataclass
class TaskList(Generic[Result]):
    """`function` is called on each of `items`, and turns its own errors into results.

    The function, the items and the results must be picklable. Items that stand side by side tend to go to one process.
    """

    function: Callable[[Any], Result]
    items: Sequence[Any]
    _: KW_ONLY
    crashed: Callable[[str], Result]
    """Makes the result of a task whose process died, from the reason."""
    name: str
    unit: str
    """What the progress bar and messages call one task, such as `point`."""
    may_crash: bool = True
    """If false, tasks run in this process when workers would not save time."""
    results: dict[int, Result] = field(default_factory=dict, init=False)
    _bar: Any = field(default=None, init=False)

    def record(self, index: int, result: Result) -> None:
        self.results[index] = result
        self.show_progress()

    def show_progress(self) -> None:
        """It is also called while waiting, so that the bar appears and its clock runs during a long task."""
        if self._bar is not None:
            self._bar.update(len(self.results) - self._bar.n)

    def pending(self) -> list[int]:
        return [index for index in range(len(self.items)) if index not in self.results]

    def check_picklable(self) -> None:
        try:
            pickle.dumps((self.function, self.items))
        except Exception as error:
            raise InputError(f"{self.name} cannot be sent to another process: {error}") from None

    @contextmanager
    def progress(self) -> Iterator[None]:
        """Shows a bar on a terminal or in a notebook, once the tasks have taken long enough to wonder about."""
        in_notebook = type(sys.stdout).__module__.startswith("ipykernel")
        if not (in_notebook or sys.stderr is not None and sys.stderr.isatty()):
            yield
            return
        from tqdm import tqdm

        stream, total = sys.stdout if in_notebook else sys.stderr, len(self.items)
        with tqdm(
            None, self.name, total, leave=False, file=stream, unit=self.unit, delay=_QUIET_SECONDS, miniters=0
        ) as self._bar:
            yield
