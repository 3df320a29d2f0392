"""Vector functions: traced once for each set of integer arguments, then issued as one command."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Sequence
from functools import update_wrapper
from types import MethodType
from typing import Any, Generic, NamedTuple, ParamSpec

from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer, out_of_tensor
from perfmodel.ascendc.tracing import Tracing, block_start
from perfmodel.engine.authorship import is_kernel_language, is_own_module
from perfmodel.engine.record.core import Core, current
from perfmodel.engine.record.global_reads import Opaque
from perfmodel.engine.record.purity import Snapshot
from perfmodel.engine.record.trace_cache import HashedKey, Traced, traces
from perfmodel.engine.record.vector_recorder import Parameter, ValueNeeded
from perfmodel.engine.source import here
from perfmodel.engine.vector.compiled import rolled
from perfmodel.engine.vector.footprint import trace_of
from perfmodel.model.dtypes import FLOAT_TYPES
from perfmodel.model.errors import KernelError, fault
from perfmodel.model.pipes import V
from perfmodel.model.program import Call
from perfmodel.model.special_registers import OVERREAD_BYTES
from perfmodel.model.symbolic import Symbolic, concrete
from perfmodel.model.vector.trace import Binding, Trace

Arguments = ParamSpec("Arguments")

_FAR_OUTSIDE = 1 << 32


class RunTime(NamedTuple):
    """Marks a scalar argument as data, so that one trace serves all its values. Floats need no mark."""

    value: Any


class VectorFunction(Generic[Arguments]):
    """Python runs the function with real integers, so it means just what it says."""

    def __init__(self, function: Callable[Arguments, None]) -> None:
        self.function: Callable[..., Any] = function
        self.name = getattr(function, "__name__", "vector_function")
        self._in_library = is_own_module(getattr(function, "__module__", ""))
        self._seen: tuple[Snapshot, HashedKey] | None = None
        self._reads_vector_mask = False
        self._needs_scalar_values = False
        update_wrapper(self, function)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (self.function,), False

    def __deepcopy__(self, memo: object) -> VectorFunction[Arguments]:
        return self

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        self.issue(self.name, (*args, *kwargs.values()), tuple(kwargs))

    def issue(self, name: str, values: Sequence[Any], keywords: tuple[str, ...] = ()) -> None:
        """Calls the function under `name`. The last of `values` go to `keywords`."""
        core = current()
        if core.tracing is not None:
            self._run([_unmarked(value) for value in values], keywords)
            return
        binding = self.bound(core, name, values, keywords)
        issue = core.vector_barriers.issue if core.by_repeats else core.issue
        issue(Call(V, here(), name, binding), *[scalar(values) for scalar in binding.trace.scalars])

    def bound(self, core: Core, name: str, values: Sequence[Any], keywords: tuple[str, ...] = ()) -> Binding:
        """Its trace for these arguments, with their addresses."""
        pointers = [value for value in values if isinstance(value, Pointer)]
        places: list[int] = []
        for pointer in pointers:
            pointer.check_live()
            places += (pointer.address, pointer.limit)
        key = self._key(core, values, keywords)
        if (traced := traces.in_use.get(key) or traces.find(key)) is None:
            with traces.making(key):
                traced = self._trace(core, key, values, keywords)
        key = (traced.trace, *places)
        binding: Binding | None = traces.in_use.get(key) or traces.find(key)
        if binding is None:
            binding, is_sound = _bind(core, name, traced.trace, [*pointers, *traced.captured])
            if is_sound:
                traces.add(key, binding)
        return binding

    def _key(self, core: Core, values: Sequence[Any], keywords: tuple[str, ...]) -> Hashable:
        """Everything that the trace depends on, or None if that cannot be known."""
        try:
            if self._seen is None or not self._seen[0].is_current():
                snapshot = Snapshot(self.function)
                self._seen = snapshot, HashedKey(snapshot.key)
            key: list[Hashable] = [self._seen[1], keywords, core.modes.control, core.vector_unit]
            key.append(core.modes.vector_mask if self._reads_vector_mask else None)
            for value in values:
                kind = type(value)
                if kind is LocalTensor or kind is Pointer:
                    key.append((value.dtype, value.address % 32))
                elif kind is int or kind is str:
                    key.append(value)
                elif _is_scalar_data(value) and not self._needs_scalar_values:
                    key.append(RunTime)
                else:
                    key.append((Snapshot(_plain(value)).key,))
        except Opaque:
            return None
        return tuple(key)

    def _trace(self, core: Core, key: Hashable, values: Sequence[Any], keywords: tuple[str, ...]) -> Traced:
        core.note_unique_trip()
        if core.by_repeats and not is_kernel_language(getattr(self.function, "__module__", "")):
            device = core.setup.device.name
            raise unsupported(f"{self.name} is register-level code, and {device} has no vector registers")
        defers = key is not None and not self._needs_scalar_values and any(map(_is_scalar_data, values))
        try:
            tracing = self._record(core, values, keywords, defers, skips=key is not None and not sys.gettrace())
        except KernelError:
            raise
        except (ValueNeeded, Exception):
            if not defers:
                raise
            self._needs_scalar_values = True
            return self._trace(core, self._key(core, values, keywords), values, keywords)
        trace = trace_of(self.name, tracing.body(), tracing.scalars)
        trace.by_repeats = tracing.by_repeats
        traced = Traced(trace, tuple(pointer for pointer in tracing.pointers if pointer.argument == -1))
        unchanged = key is not None and key == self._key(core, values, keywords)
        if unchanged:
            self._reads_vector_mask |= tracing.reads_vector_mask
            return traces.add(self._key(core, values, keywords) if tracing.reads_vector_mask else key, traced)
        if trace.scalars:
            return traced
        # It must be traced on every call, but equal traces can still share their checks and timing.
        places = tuple((pointer.address, pointer.limit) for pointer in traced.captured)
        content = (tuple(trace.steps), rolled(trace).code, places, core.vector_unit)
        return traces.add(HashedKey(content), traced)

    def _record(
        self, core: Core, values: Sequence[Any], keywords: tuple[str, ...], defers: bool, *, skips: bool
    ) -> Tracing:
        """With `skips`, one trip of a loop may stand for many. If that proves wrong, the function runs again."""
        tracing = Tracing(core, in_library=self._in_library, outside=self._outside(values) if skips else None)
        try:
            self._fill(tracing, values, keywords, defers)
        except Exception as error:
            # A number that stands for many trips is no int, which can itself be the cause of an exception.
            if not (tracing.has_tried_skipping if type(error) is not KernelError else tracing.is_spoilt):
                raise
            tracing.is_spoilt = True
        return self._record(core, values, keywords, defers, skips=False) if tracing.is_spoilt else tracing

    def _outside(self, values: Sequence[Any]) -> list[Snapshot]:
        if self._in_library or self._seen is None:
            return []
        others = (value for value in values if not (isinstance(value, Pointer | int) or _is_scalar_data(value)))
        return [self._seen[0], *(Snapshot(_plain(value)) for value in others)]

    def _fill(self, tracing: Tracing, values: Sequence[Any], keywords: tuple[str, ...], defers: bool) -> None:
        core = tracing.core
        core.tracing = tracing
        try:
            stand_ins = [
                tracing.parameter(value)
                if isinstance(value, Pointer)
                else _parameter(position)
                if defers and _is_scalar_data(value)
                else _plain(value)
                for position, value in enumerate(values)
            ]
            self._run(stand_ins, keywords)
            for finish in tracing.at_end:
                finish()
        finally:
            core.tracing = None
        for *_, held, site in tracing.carried.values():
            if held:
                message = f"the last {held} B of an unaligned store are never written; close it with store_unalign_post"
                raise fault("undefined_output", message, site or here())

    def _run(self, values: Sequence[Any], keywords: tuple[str, ...]) -> None:
        positional = len(values) - len(keywords)
        if self.function(*values[:positional], **dict(zip(keywords, values[positional:], strict=True))) is not None:
            raise unsupported(f"vector function {self.name} returns a value; store its results to UB")


def vector_function(function: Callable[Arguments, None]) -> VectorFunction[Arguments]:
    """Marks register-level code, as `__simd_vf__` or `__VEC_SCOPE__` does. Tensors arrive as pointers."""
    return VectorFunction(function)


def _is_scalar_data(value: Any) -> bool:
    if isinstance(value, Symbolic):
        return value.is_data or value.is_float
    return type(value) is RunTime or type(value) in FLOAT_TYPES


def _plain(value: Any) -> Any:
    return concrete(_unmarked(value))


def _parameter(position: int) -> Parameter:
    return Parameter(lambda values: _unmarked(values[position]), position)


def _unmarked(value: Any) -> Any:
    return value.value if type(value) is RunTime else value


def _bind(core: Core, name: str, trace: Trace, pointers: Sequence[Pointer]) -> tuple[Binding, bool]:
    """Checks that every store stays in its tensor and every load in UB, so machine code is safe to run.

    A guarded store checks its own end as it runs, once its mask is known. A run that keeps going lets a store leave
    its tensor but not UB, and the second result is then false.
    """
    limits, is_sound = [pointer.limit for pointer in pointers], True
    ub_end = core.setup.device.chip.ub_total_bytes + OVERREAD_BYTES
    for access in trace.extremes:
        pointer = pointers[access.pointer]
        if pointer.allocation.start > ub_end:
            continue  # Only the library reaches the special registers.
        low, high = (block_start(pointer) + offset for offset in access.extent)
        start, limit = (pointer.allocation.start, pointer.limit) if access.writes else (0, ub_end)
        if low < start or (high > limit and not access.guarded):
            what = f"a {'store' if access.writes else 'load'} in {name}"
            site = trace.outline.steps[access.position].site or None
            error = out_of_tensor(what, low, high, pointer.allocation.start, pointer.limit, site, here())
            if low < 0 or high > core.ub.chip.ub_total_bytes:
                raise error
            core.survive(error)
            limits[access.pointer], is_sound = max(limits[access.pointer], high), False
    if farthest := next((pointer for pointer in pointers if abs(pointer.address) >= _FAR_OUTSIDE), None):
        place = (farthest.address, farthest.address, farthest.allocation.start, farthest.limit)
        raise out_of_tensor(f"a pointer given to {name}", *place, here())
    return Binding(trace, tuple(map(block_start, pointers)), tuple(limits)), is_sound
