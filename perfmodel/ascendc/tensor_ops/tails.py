"""Counts that differ only within the last register share one run of a call's vector function."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

from perfmodel.ascendc.functions import VectorFunction
from perfmodel.ascendc.tensor_ops.repeats import TOTAL
from perfmodel.engine.record.core import Core
from perfmodel.engine.record.trace_cache import Traced, traces
from perfmodel.engine.vector.footprint import trace_of
from perfmodel.model.dtypes import as_dtype
from perfmodel.model.vector.ir import REGISTER_BYTES, FoldedTrips, Loop, Step, parts_of

_FEWEST_LANES = REGISTER_BYTES // 8


class CountedFunction(VectorFunction[...]):
    """Its count decides only how many trips its first loop makes, and the mask that each of those starts with.

    The count is the first argument, or with `repeats_at`, the `TOTAL` of the `Repeats` that start there.
    """

    def __init__(self, function: Callable[..., None], repeats_at: int | None = None) -> None:
        super().__init__(function)
        self._count_at = 0 if repeats_at is None else repeats_at + 2

    def _trace(self, core: Core, key: Hashable, values: Sequence[Any], keywords: tuple[str, ...]) -> Traced:
        at, count = self._count_at, values[self._count_at]
        if key is None or core.by_repeats or type(count) is not int or (at and values[at - 1] != TOTAL):
            return super()._trace(core, key, values, keywords)
        rounded = [*values]
        rounded[at] = -(-count // _FEWEST_LANES)
        family = CountedFunction, self._key(core, rounded, keywords)
        relative: Traced | None = traces.in_use.get(family) or traces.find(family)
        if relative and (derived := _with_count(relative, count)):
            return traces.add(key, derived)
        traced = super()._trace(core, key, values, keywords)
        if traces.in_use.get(key) is traced:
            traces.add(family, traced)
        return traced


def counted_function(repeats_at: int) -> Callable[[Callable[..., None]], CountedFunction]:
    return partial(CountedFunction, repeats_at=repeats_at)


def _with_count(relative: Traced, count: int) -> Traced | None:
    old = relative.trace
    at, loop = next(((at, node) for at, node in enumerate(old.body) if isinstance(node, Loop)), (0, Loop([])))
    if (trips := len(loop.trips)) < 2:
        return None
    *earlier, (update, *rest) = parts_of(loop)
    assert isinstance(update, Step) and update.instruction.name == "update_mask"
    tail = count - (trips - 1) * (REGISTER_BYTES // as_dtype(update.instruction.dtype).size)
    parts: list[Any] = [*earlier, [update._replace(values=(tail,)), *rest]]
    body = [*old.body[:at], Loop(FoldedTrips(parts), loop.form), *old.body[at + 1 :]]
    trace = trace_of(old.name, body, old.scalars)
    trace.by_repeats = old.by_repeats
    return Traced(trace, relative.captured)
