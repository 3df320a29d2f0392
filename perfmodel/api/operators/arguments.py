"""Reads what a user gives for an operator's tensors and attributes."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from perfmodel.cpp.operators.calls import TensorSpec
from perfmodel.cpp.operators.definition import AttributeDefinition, TensorDefinition
from perfmodel.cpp.operators.tensor_types import TensorType, tensor_format, tensor_type
from perfmodel.model.errors import InputError
from perfmodel.model.torch_tensors import as_array, with_arrays
from perfmodel.model.whole_numbers import whole_number

MOST_AXES = 25
"""The toolkit's own limit."""
MOST_TENSORS_IN_LIST = 4096

_SHAPE = re.compile(r"(\d{1,18}([xX×]\d{1,18})*)?")
_BETWEEN_TENSORS = re.compile(r"\+(?=[A-Za-z]\w*:)")
_HOW = "write TYPE:DIMxDIM, such as bf16:32x7168"
_WORDS = {"true": True, "false": False}


def tensors_of(definition: TensorDefinition, given: Any) -> tuple[TensorSpec, ...]:
    """Nothing for None. A tensor list is given as a list, or as text with `+` between its tensors."""
    if given is None:
        return ()
    items = [given := with_arrays(given, definition.name)]
    if isinstance(given, str):
        items = _BETWEEN_TENSORS.split(given.strip())
    elif isinstance(given, list | tuple) and any(isinstance(item, str | np.ndarray | TensorSpec) for item in given):
        items = list(given)
    if len(items) > (MOST_TENSORS_IN_LIST if definition.presence == "list" else 1):
        takes = f"at most {MOST_TENSORS_IN_LIST:,} tensors" if definition.presence == "list" else "one tensor"
        raise InputError(f"{definition.name} takes {takes}, and {len(items):,} were given")
    try:
        return tuple(_checked(_tensor(definition, item)) for item in items)
    except InputError as error:
        raise InputError(f"{definition.name}: {error}") from None


def _tensor(definition: TensorDefinition, given: Any) -> TensorSpec:
    if isinstance(given, TensorSpec):
        return given
    if isinstance(given, np.ndarray | np.generic):
        of_type = tensor_type(given.dtype)
        return TensorSpec(of_type, given.shape, values=np.asarray(given, of_type.scalar_type, order="C"))
    if isinstance(given, str) and ":" in given:
        return _parsed(given)
    if isinstance(given, str) and re.search(r"[^\d\s.,+\-eE\[\]()]", given):
        raise InputError(f"'{given}' is not a tensor; {_HOW}")
    numbers = _nested_values(given) if isinstance(given, str) else given
    return _of_numbers(numbers, _type_for(numbers, definition))


def _parsed(text: str) -> TensorSpec:
    """`TYPE:SHAPE`, then in any order a format and a range `LOW..HIGH`; or else `TYPE:[VALUES]`."""
    type_name, shape, *extras = map(str.strip, text.split(":"))
    of_type = tensor_type(type_name)
    if shape.startswith("["):
        tensor = _of_numbers(_nested_values(shape), of_type)
    elif _SHAPE.fullmatch(shape):
        tensor = TensorSpec(of_type, tuple(map(int, re.findall(r"\d+", shape))))
    else:
        raise InputError(f"'{shape}' is not a shape; {_HOW}")
    for extra in extras:
        tensor = replace(tensor, range=_range(extra)) if ".." in extra else replace(tensor, format=tensor_format(extra))
    return tensor


def _range(text: str) -> tuple[float, float]:
    low, _, high = (_value(word) for word in text.partition(".."))
    if isinstance(low, str) or isinstance(high, str) or not (low <= high and math.isfinite(high - low)):
        raise InputError(f"'{text}' is not a range of values; write LOW..HIGH, such as 0..99")
    return low, high


def _type_for(numbers: Any, definition: TensorDefinition) -> TensorType:
    """Bare numbers take the first type of the definition that can hold them."""
    usable = [each for each in definition.types if each.scalar_type]
    if not usable or (kind := _as_array(numbers).dtype.kind) not in "biuf":
        raise InputError(f"{numbers!r} is not a tensor; {_HOW}")
    is_float = [each for each in usable if "float" in np.dtype(each.scalar_type).name]
    return (is_float if kind == "f" and is_float else usable)[0]


def _as_array(numbers: Any) -> Any:
    try:
        return np.array(numbers, ndmin=1)
    except ValueError:
        raise InputError(f"the rows of {numbers!r} differ in length") from None


def _of_numbers(numbers: Any, of_type: TensorType) -> TensorSpec:
    exact = _as_array(numbers)
    if exact.dtype.kind in "biuf" and of_type.scalar_type:
        with np.errstate(all="ignore"):
            values = exact.astype(of_type.scalar_type)
        if values.dtype.kind not in "biu" or (values == exact).all():
            return TensorSpec(of_type, values.shape, values=values)
    raise InputError(f"{of_type} cannot hold {numbers!r}")


def _checked(tensor: TensorSpec) -> TensorSpec:
    if len(tensor.shape) > MOST_AXES:
        raise InputError(f"a tensor has at most {MOST_AXES} axes, and this one has {len(tensor.shape)}")
    if any(size < 0 for size in tensor.shape) or math.prod(max(size, 1) for size in tensor.shape) >= 2**63:
        raise InputError(f"no tensor can have the shape {tensor.shape}")
    return tensor


def attribute_value(attribute: AttributeDefinition, given: Any) -> Any:
    """Checked against its kind. A list may be text, such as `1,2` or `[[0,1],[2,3]]`, or one bare item."""
    given = as_array(given, attribute.name)
    if isinstance(given, str) and attribute.kind != "String":
        given = _nested_values(given)
    return _of_kind(attribute, given.tolist() if isinstance(given, np.ndarray | np.generic) else given, attribute.depth)


def _of_kind(attribute: AttributeDefinition, value: Any, depth: int) -> Any:
    if depth:
        items = value if isinstance(value, Sequence) and not isinstance(value, str) else [value]
        return [_of_kind(attribute, item, depth - 1) for item in items]
    value = value.item() if isinstance(value, np.generic) else value
    if attribute.element == "Int" and -(2**63) <= (whole := whole_number(attribute.name, value, least=None)) < 2**63:
        return whole
    if attribute.element == "Float" and type(value) in (int, float):
        return float(value)
    if attribute.element == "Bool" and value in (0, 1):
        return bool(value)
    if attribute.element == "String" and isinstance(value, str | int | float):
        return value if isinstance(value, str) else str(value).lower()
    wanted = {"Int": "a 64-bit whole number", "Float": "a number", "Bool": "true or false", "String": "text"}
    raise InputError(f"{attribute.name} must be {wanted[attribute.element]}, not {value!r}")


def _nested_values(text: str) -> Any:
    """Numbers between commas, in brackets or parentheses if they nest. Without any comma or bracket, one number."""
    stack: list[list[Any]] = [[]]
    for token in re.findall(r"[\[\]()]|[^\[\](),\s]+", text):
        if token in "[(":
            stack.append([])
        elif token in "])" and len(stack) > 1:
            finished = stack.pop()
            stack[-1].append(finished)
        else:
            stack[-1].append(_value(token))
        if len(stack) > MOST_AXES:
            break
    if len(stack) > 1:
        raise InputError(f"the brackets of '{text}' do not match, or nest more than {MOST_AXES} deep")
    return stack[0][0] if len(stack[0]) == 1 else stack[0]


def _value(word: str) -> Any:
    for kind in (int, float):
        try:
            return kind(word)
        except ValueError:
            continue
    return _WORDS.get(word.lower(), word)
