"""Workloads: a kernel together with its parameters, tensors, host tiling and reference."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import KW_ONLY, dataclass, field
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints, overload

import numpy as np

from perfmodel.api.launch_shapes import Sizes
from perfmodel.api.workloads.neighbours import Neighbours
from perfmodel.engine.checks.mismatch import Expected
from perfmodel.engine.checks.tolerances import Rule
from perfmodel.model.device import Device
from perfmodel.model.dtypes import Array, DType, as_dtype
from perfmodel.model.errors import InputError, unknown_name
from perfmodel.model.whole_numbers import whole_number

Count = Annotated[int, "one or more"]
"""Annotates a parameter that must be a whole number above zero."""

Values = tuple[float, float] | Callable[[np.random.Generator, tuple[int, ...]], Array]


@dataclass(frozen=True, eq=False)
class Tensor:
    """Stands for an array among a job's arguments."""

    name: str
    shape: tuple[int, ...]
    dtype: DType

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", as_dtype(self.dtype))
        sizes = self.shape if isinstance(self.shape, Sequence) else (self.shape,)
        object.__setattr__(self, "shape", tuple(whole_number(f"each size of '{self.name}'", size, 0) for size in sizes))

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.size


@dataclass(frozen=True, eq=False)
class Input(Tensor):
    """Read-only. Unless the caller gives it, it is uniform in `values`, or made by `values(rng, shape)`."""

    values: Values = (-10, 10)


class InOut(Input):
    """An input that the kernel updates in place. The caller's array is left as it was."""


class Output(Tensor):
    """The kernel must write all of it."""


class Workspace(Tensor):
    """Scratch space in GM."""


@dataclass(frozen=True)
class Job:
    """One launch: `kernel(*args)` on `cores` cores. `threads` and `dynamic_ub_bytes` are as for `launch`.

    `reference` takes the inputs by name and returns the expected output, or a dict of them. If `by_rows` names
    inputs, it is called on blocks of their first axis, and gives the same block of the outputs.
    """

    kernel: Callable[..., Any]
    args: Sequence[Any]
    _: KW_ONLY
    cores: Sizes = 1
    threads: Sizes | None = None
    dynamic_ub_bytes: int | None = None
    reference: Callable[..., Array | Expected | Mapping[str, Array | Expected]] | None = None
    by_rows: Sequence[str] = ()
    tolerance: Rule = "strict"
    tiling_key: int = 0

    @property
    def tensors(self) -> list[Tensor]:
        return list(dict.fromkeys(arg for arg in self.args if isinstance(arg, Tensor)))


@dataclass(frozen=True)
class Workload:
    """Made by `@workload` from a function of `(device, **parameters)` that returns a `Job`."""

    plan: Callable[..., Job]
    from_inputs: Callable[..., Mapping[str, Any]] | None = None
    tuning: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    neighbours: Neighbours | None = None
    """The modules beside its file, if it was loaded by that file's name."""

    def imports(self) -> AbstractContextManager[None]:
        """The workload's code must run inside this, so that an import within a function finds its own neighbours."""
        return self.neighbours.importable() if self.neighbours else nullcontext()

    @property
    def name(self) -> str:
        return self.plan.__name__

    @property
    def description(self) -> str:
        return (inspect.getdoc(self.plan) or "").partition("\n")[0]

    @property
    def defaults(self) -> dict[str, Any]:
        parameters = list(inspect.signature(self.plan).parameters.values())[1:]
        return {parameter.name: parameter.default for parameter in parameters}

    def parameters(self, given: Mapping[str, Any], other_names: Sequence[str] = ()) -> dict[str, Any]:
        """The defaults with `given` laid over them, each checked against its annotation."""
        values, hints = self.defaults, get_type_hints(self.plan, include_extras=True)
        for name, value in given.items():
            if name not in values:
                raise unknown_name(f"parameter of {self.name}", name, [*values, *other_names])
            default = values[name]
            values[name] = _checked(
                name, value, hints.get(name, type(default) if type(default) in (int, bool) else Any)
            )
        for name in (name for name, value in values.items() if value is inspect.Parameter.empty):
            raise InputError(f"{self.name} needs a value for {name}")
        return values

    def job(self, device: Device, parameters: Mapping[str, Any]) -> Job:
        with self.imports():
            job = self.plan(device, **parameters)
        if not isinstance(job, Job):
            raise InputError(f"workload {self.name} must return a pm.Job, not {type(job).__name__}")
        names = [tensor.name for tensor in job.tensors if isinstance(tensor, Output | InOut)]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"workload {self.name} has several outputs named '{repeated[0]}'; each needs its own name")
        return job


@overload
def workload(plan: Callable[..., Job]) -> Workload: ...
@overload
def workload(
    *, from_inputs: Callable[..., Mapping[str, Any]] | None = None, tuning: Mapping[str, Sequence[Any]] | None = None
) -> Callable[[Callable[..., Job]], Workload]: ...
def workload(
    plan: Callable[..., Job] | None = None,
    *,
    from_inputs: Callable[..., Mapping[str, Any]] | None = None,
    tuning: Mapping[str, Sequence[Any]] | None = None,
) -> Any:
    """Marks a function of `(device, **parameters)` that returns a `Job`.

    `from_inputs(**arrays)` gives the parameters that the caller's arrays imply. `tuning` lists the values that
    `tune` tries for each tiling parameter.
    """

    def mark(function: Callable[..., Job]) -> Workload:
        if not inspect.signature(function).parameters:
            raise InputError(f"workload {function.__name__} must take the device as its first parameter")
        return Workload(function, from_inputs, tuning or {})

    return mark if plan is None else mark(plan)


def _checked(name: str, value: Any, hint: Any) -> Any:
    if get_origin(hint) in (Union, UnionType) and len(get_args(hint)) == 2 and type(None) in get_args(hint):
        return None if value is None else _checked(name, value, next(h for h in get_args(hint) if h is not type(None)))
    if hint == Count:
        return whole_number(name, value)
    if hint is int:
        return whole_number(name, value, least=None)
    if hint is DType:
        return as_dtype(value)
    if get_origin(hint) is Literal:
        choices = {str(choice): choice for choice in get_args(hint)}
        if str(value).lower() not in choices:
            raise unknown_name(name, value, choices)
        return choices[str(value).lower()]
    value = value.item() if isinstance(value, np.generic) else value
    accepted = {float: (int, float), bool: (bool,), str: (str,)}.get(hint)
    if accepted and type(value) not in accepted and not (hint is bool and value in (0, 1)):
        wanted = {float: "a number", bool: "true or false", str: "text"}[hint]
        raise InputError(f"{name} must be {wanted}, not {value!r}")
    return hint(value) if accepted else value
