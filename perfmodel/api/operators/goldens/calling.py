"""Hands a call to one of an operator's Python functions, in the form that the vendor's kit uses."""

from __future__ import annotations

import inspect
import math
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from perfmodel.api.operators.goldens.arrays import check_has_elements, for_kit, kit_name, widened, wider_type
from perfmodel.api.operators.goldens.stand_in.ttk.utilities.dtypes import numpy_to_torch_tensor
from perfmodel.cpp.operators.calls import OperatorCall, Tensors, TensorSpec
from perfmodel.cpp.operators.definition import TensorDefinition
from perfmodel.model.dtypes import Array

Item = TypeVar("Item")

_FRAMEWORKS = ("numpy", "torch", "tensorflow")
_ALIASES = {"np": "numpy", "tf": "tensorflow"}


@dataclass(frozen=True)
class CaseDetails:
    """What goldens are told of a test case beyond its call."""

    name: str = ""
    attributes: Mapping[str, Any] | None = None
    """As its table has them: without defaults, and perhaps with some that only the golden reads."""
    ranges: Sequence[Any] = ()
    """Of each input's values."""


class _OneElement(np.ndarray[Any, Any]):
    """Goldens call `int` and `float` on arrays of one element, which NumPy allowed until its release 2.4."""

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """What is computed from it is an ordinary array or number, unless that too is an array of one element."""
        plain = array.view(np.ndarray)
        return plain[()] if return_scalar else plain.view(_OneElement) if plain.size == 1 else plain


def by_definition(
    definitions: Iterable[TensorDefinition], tensors: Tensors, of: Callable[[TensorSpec], Item]
) -> tuple[Item | tuple[Item, ...] | None, ...]:
    """Something of each tensor, in the definition's order: None if it is absent, and a tuple for a tensor list."""
    groups = [(each, tuple(map(of, tensors.get(each.name, ())))) for each in definitions]
    return tuple(None if not items else items if each.presence == "list" else items[0] for each, items in groups)


def input_arrays(call: OperatorCall, *, widen: bool = False) -> list[Any]:
    """Copies, since goldens often work in place."""

    def copy(tensor: TensorSpec) -> Array:
        assert tensor.values is not None
        check_has_elements(tensor.type)
        values = for_kit(tensor.values, tensor)
        # The last axis of complex32, and bits that are packed, have to stay as they are.
        if tensor.shape_for_golden is not None and values.size == tensor.size == math.prod(tensor.shape_for_golden):
            values = values.reshape(tensor.shape_for_golden)
        values = widened(values, tensor.type) if widen else values.copy()
        return values.view(_OneElement) if values.size == 1 else values

    arrays = by_definition(call.definition.inputs, call.inputs, copy)
    return [list(item) if isinstance(item, tuple) else item for item in arrays]


def keywords_of(call: OperatorCall, case: CaseDetails, soc: str, *, widen: bool = False) -> dict[str, Any]:
    attributes = call.attributes if case.attributes is None else case.attributes
    inputs = [each.name for each in call.definition.inputs]
    found = {name: value for name, value in attributes.items() if name not in inputs and name[:1] not in "!#@"}
    aspects: dict[str, Callable[[TensorSpec], Any]] = {
        "dtypes": lambda tensor: kit_name(wider_type(tensor.type) if widen else tensor.type),
        "formats": lambda tensor: tensor.format,
        "ori_formats": lambda tensor: tensor.origin_format or tensor.format,
        "ori_shapes": lambda tensor: tensor.shape if tensor.origin_shape is None else tensor.origin_shape,
    }
    for aspect, of in aspects.items():
        found[f"input_{aspect}"] = by_definition(call.definition.inputs, call.inputs, of)
        found[f"output_{aspect}"] = by_definition(call.definition.outputs, call.outputs, of)
    about = {"full_soc_version": soc, "short_soc_version": soc, "testcase_name": case.name}
    return found | about | {"golden_mode": "Promote" if widen else "Enable"}


def called(function: Any, call: OperatorCall, arrays: list[Any], keywords: dict[str, Any]) -> Any:
    """`function` may also be a class whose instances are called, or the name of a framework's function."""
    if isinstance(function, str):
        package, dot, rest = function.partition(".")
        function = pkgutil.resolve_name(_ALIASES.get(package, package) + dot + rest)
    if isinstance(function, type):
        by_name = {each.name: array for each, array in zip(call.definition.inputs, arrays, strict=True)}
        pool = by_name | dict(call.attributes) | keywords
        return _called_by_name(_called_by_name(function, pool), pool)
    package = "numpy" if isinstance(function, np.ufunc) else str(getattr(function, "__module__", "")).partition(".")[0]
    if package in _FRAMEWORKS:
        arrays = [_for_framework(package, array) for array in arrays if array is not None]
    parameters = _parameters(function)
    # The table may leave out an attribute that the function cannot do without.
    required = {name for name, parameter in parameters.items() if parameter.default is parameter.empty}
    keywords = {name: value for name, value in call.attributes.items() if name in required} | keywords
    if package in _FRAMEWORKS or not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        keywords = {name: value for name, value in keywords.items() if name in parameters}
    return function(*arrays, **keywords)


def _parameters(function: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:
        return {}  # A compiled function need not have a signature.


def _for_framework(package: str, array: Any) -> Any:
    if isinstance(array, list):
        return [_for_framework(package, item) for item in array]
    if package == "torch":
        return numpy_to_torch_tensor(array)
    return array.astype(np.float32) if package == "numpy" and array.dtype.name == "bfloat16" else array


def _called_by_name(function: Any, pool: Mapping[str, Any]) -> Any:
    """A parameter without a default whose name is not in the pool takes the next entry that no other has named."""
    parameters = _parameters(function)
    spare = (value for name, value in pool.items() if name not in parameters)
    named = {
        name: pool[name] if name in pool else next(spare)
        for name, each in parameters.items()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD) and (name in pool or each.default is each.empty)
    }
    takes_only_rest = not named and any(each.kind is each.VAR_POSITIONAL for each in parameters.values())
    return function(*(spare if takes_only_rest else ()), **named)
