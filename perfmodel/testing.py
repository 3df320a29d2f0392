"""For users' own tests: strict comparison of results, and a search for the smallest shape that fails."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

import numpy as np

from perfmodel.api.workloads.definition import Workload
from perfmodel.api.workloads.running import run
from perfmodel.engine.checks.mismatch import describe, differences, judge
from perfmodel.engine.checks.tolerances import Rule, Tolerance
from perfmodel.model.dtypes import Array
from perfmodel.model.errors import Finding, InputError, KernelError
from perfmodel.model.torch_tensors import as_array, each_with_arrays
from perfmodel.model.verdict import Verdict

MOST_SHAPES = 1_000_000

__all__ = ["Failure", "Mismatch", "Tolerance", "assert_close", "failures", "smallest_failure"]


class Mismatch(KernelError, AssertionError):
    """A wrong result. Test runners report it as a failed assertion."""


def assert_close(actual: Array, expected: Array, rule: Rule = "strict", name: str = "result") -> Verdict:
    """Raises `Mismatch`, saying where the wrong elements cluster. `rule` is strict, exact, vendor or a `Tolerance`."""
    __tracebackhide__ = True
    actual = np.ascontiguousarray(as_array(actual, name))
    verdict, wrong = judge(actual, [differences(actual, np.atleast_1d(as_array(expected, "expected")), rule)], rule)
    if not verdict.passed:
        raise Mismatch([Finding("mismatch", describe(name, verdict, wrong, actual.shape))])
    return verdict


@dataclass(frozen=True)
class Failure:
    parameters: dict[str, Any]
    findings: list[Finding]

    def __str__(self) -> str:
        shape = " ".join(f"{name}={value}" for name, value in self.parameters.items())
        return "\n".join([f"fails at {shape}", *map(str, self.findings)])


def failures(target: str | Workload | Callable[..., Any], /, **parameters: Any) -> Iterator[Failure]:
    """Every failing combination of the parameters given as lists or ranges, smallest first.

    `target` is a workload, or a function of the parameters that raises `KernelError` or `AssertionError`.
    Shapes that it refuses with `InputError` are passed over; if it refuses them all, that error is raised.
    """
    parameters = each_with_arrays(parameters)
    choices = {name: _choices(values) for name, values in parameters.items() if _is_searched(values)}
    if not 0 < math.prod(map(len, choices.values())) <= MOST_SHAPES:
        raise InputError(f"the search must have between 1 and {MOST_SHAPES:,} shapes")
    refusal: InputError | None = None
    ran_any = False
    for values in sorted(product(*choices.values()), key=_size):
        point = parameters | dict(zip(choices, values, strict=True))
        try:
            target(**point) if callable(target) else run(target, **point)
        except MemoryError:
            raise
        except InputError as error:
            refusal = refusal or error
            continue
        except KernelError as error:
            yield Failure(point, error.findings)
        except AssertionError as error:
            yield Failure(point, [Finding("mismatch", str(error))])
        ran_any = True
    if refusal is not None and not ran_any:
        raise refusal


def smallest_failure(target: str | Workload | Callable[..., Any], /, **parameters: Any) -> Failure | None:
    """The first of `failures`, or None if every shape passes."""
    return next(failures(target, **parameters), None)


def _is_searched(values: Any) -> bool:
    return isinstance(values, list | tuple | range | np.ndarray)


def _choices(values: Iterable[Any]) -> list[Any]:
    return [value.item() if isinstance(value, np.generic) else value for value in islice(values, MOST_SHAPES + 1)]


def _size(values: Sequence[Any]) -> int:
    return math.prod(max(value, 1) for value in values if type(value) is int)
