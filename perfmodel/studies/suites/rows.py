"""Turns a row of a case table into tensors and attributes, by the rules of the vendor's test kit."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from perfmodel.cpp.operators.architectures import Architecture
from perfmodel.cpp.operators.calls import TensorSpec
from perfmodel.cpp.operators.tensor_types import tensor_format, tensor_type
from perfmodel.model.errors import InputError
from perfmodel.studies.sheets import SheetRow
from perfmodel.studies.suites.cells import cell_value

ValueRange = tuple[float | None, ...]
"""The least value and the greatest, then any others that must occur. None stands for the default."""
Places = tuple[tuple[TensorSpec, ...], ...]
"""For each input or output of the definition: no tensor if it is absent, and several for a tensor list."""
Shapes = Sequence[tuple[tuple[int, ...], ...]]

_YES, _NO = ("", "true", "yes", "y", "on", "1"), ("false", "no", "n", "off", "0", "none")
_INFERRED = re.compile(r"(ELEWISE|REDUCE).*|", re.IGNORECASE | re.DOTALL)
_ATTRIBUTE_COLUMNS = ("attributes", *(f"attributes{number}" for number in range(1, 10)))


@dataclass(frozen=True, kw_only=True)
class TableCall:
    """A call as a row describes it. Tensors go by position, since a table does not have their names."""

    inputs: Places
    ranges: tuple[tuple[ValueRange, ...], ...]
    outputs: Places
    gives_output_shapes: bool
    attributes: dict[str, Any]
    in_place: tuple[int | None, ...]
    """For each output tensor, the input tensor whose memory it shares. Both count the items of lists one by one."""
    input_files: tuple[Path | None, ...]
    golden_files: tuple[Path | None, ...]

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for place in (*self.inputs, *self.outputs) for tensor in place)


def reason_to_skip(row: SheetRow, architecture: Architecture) -> str | None:
    with _reading(row, "is_enabled") as text:
        if (word := re.sub(r"[.,]0*$", "", text.lower())) not in (*_YES, *_NO):
            raise InputError("write True or False")
    if word in _NO:
        return "its table disables it"
    chips = re.findall(r"-?\w+", row.text("soc_series").replace("None", ""))
    wanted, excluded = [chip for chip in chips if chip[0] != "-"], [chip[1:] for chip in chips if chip[0] == "-"]
    is_for_others = wanted and not any(map(architecture.is_named, wanted)) or any(map(architecture.is_named, excluded))
    return "it is for other chips" if is_for_others else None


def table_call(row: SheetRow) -> TableCall:
    with _reading(row, "input_shapes") as text:
        input_shapes = _shapes(cell_value(text or "()"))
    with _reading(row, "input_data_ranges") as text:
        ranges = _spread(_ranges(cell_value(text or "None", keeps_negative_zero=True)), input_shapes, _is_flat)
    output_shapes: Shapes
    with _reading(row, "output_shapes") as text:
        gives_shapes = text.upper() == "ELEWISE" or not _INFERRED.fullmatch(text)
        if _INFERRED.fullmatch(text):
            shape = _broadcast(input_shapes) if gives_shapes else ()
            output_shapes = [(shape,) if name else () for name in _words(row.text("output_dtypes"))]
        else:
            output_shapes = _shapes(cell_value(text))
    with _reading(row, "output_inplace_indexes") as text:
        in_place = tuple(_as_items(cell_value(text or "()")))
        if not all(index is None or type(index) is int and index >= 0 for index in in_place):
            raise InputError("it must hold an input's position, or None, for each output")
    return TableCall(
        inputs=_tensors(row, "input", input_shapes),
        ranges=tuple(tuple(each or (None, None) for each in place) for place in ranges),
        outputs=_tensors(row, "output", output_shapes),
        gives_output_shapes=gives_shapes,
        attributes={name: value for column in _ATTRIBUTE_COLUMNS for name, value in _attributes(row, column).items()},
        in_place=in_place,
        input_files=_files(row, "manual_input_binaries"),
        golden_files=_files(row, "manual_golden_binaries"),
    )


@contextmanager
def _reading(row: SheetRow, column: str) -> Iterator[str]:
    text = row.text(column)
    try:
        yield text
    except InputError as error:
        shown = text if len(text) <= 80 else f"{text[:77]}..."
        raise InputError(f"{column} is {shown or 'blank'}: {error} (at {row.file}:{row.line})") from None


def _is_nested(value: Any) -> bool:
    return isinstance(value, tuple | list)


def _is_flat(value: Any) -> bool:
    """Whether it is one shape or one range, and not a list of them."""
    return not _is_nested(value) or not any(map(_is_nested, value))


def _as_items(value: Any) -> Sequence[Any]:
    return value if _is_nested(value) else () if value is None or value == {} else (value,)


def _shapes(cell: Any) -> Shapes:
    """A cell of bare numbers is a single shape."""
    if not _is_nested(cell):
        raise InputError("it must be a tuple of shapes, such as ((8, 64), (64,))")
    places = [cell] if cell and all(isinstance(size, int) for size in cell) else cell
    return [() if place is None else tuple(map(_shape, [place] if _is_flat(place) else place)) for place in places]


def _shape(shape: Any) -> tuple[int, ...]:
    if not _is_nested(shape) or not all(type(size) is int and 0 <= size < 2**63 for size in shape):
        raise InputError(f"{shape!r:.40} is not a shape, which is a tuple of whole numbers such as (64,)")
    return tuple(shape)


def _broadcast(shapes: Shapes) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*(shape for place in shapes for shape in place))
    except ValueError:
        raise InputError("the inputs' shapes do not broadcast") from None


def _ranges(cell: Any) -> list[Any]:
    def checked(item: Any) -> Any:
        if item is None:
            return None
        if not _is_flat(item):
            return tuple(map(checked, item))
        if not _is_nested(item):
            raise InputError(f"{item!r:.40} is not a range, such as (-1, 1)")
        try:
            numbers = [
                each if each is None or type(each) is int and abs(each) < 2**64 else float(each) for each in item
            ]
        except (ValueError, TypeError, OverflowError):
            raise InputError(f"{item!r:.40} has something other than numbers") from None
        return tuple(numbers * 2 if len(numbers) == 1 else numbers)

    return [checked(cell)] if _is_flat(cell) else list(map(checked, cell))


def _spread(given: Sequence[Any], shapes: Shapes, is_one: Callable[[Any], bool]) -> list[list[Any]]:
    """An entry for each tensor. A single entry serves for all, and those that are missing at the end are None."""
    counts = [len(place) or 1 for place in shapes]
    if given and all(is_one(entry) and entry == given[0] for entry in given) and not 1 < len(given) < len(shapes):
        given = [given[0]] * len(shapes)
    elif len(given) > len(shapes):
        if len(given) != sum(counts) or not all(map(is_one, given)):
            raise InputError(f"it has {len(given)} entries for {len(shapes)} tensors")
        entries = iter(given)
        given = [[next(entries) for _ in range(count)] for count in counts]
    spread = []
    for place, entry in zip(shapes, [*given, *[None] * len(shapes)], strict=False):
        items = [entry] if is_one(entry) else list(entry or ())
        if place and (len(items) not in (1, len(place)) or not all(map(is_one, items))):
            raise InputError(f"it has {len(items)} entries for a list of {len(place)} tensors")
        spread.append(items[: len(place)] * (len(place) if len(items) == 1 else 1))
    return spread


def _words(text: str) -> Sequence[Any]:
    return _as_items(cell_value(text or "()", words_are_text=True))


def _named(row: SheetRow, column: str, shapes: Shapes, meaning: Callable[[str], Any]) -> list[Any]:
    """The type or the format of each tensor, one after the other."""
    with _reading(row, column) as text:
        names = [name for place in _spread(_words(text), shapes, lambda each: not _is_nested(each)) for name in place]
        if column.endswith("dtypes") and not all(names):
            raise InputError(f"tensor {[bool(name) for name in names].index(False)} has no type")
        return [meaning(str(name)) if name else None for name in names]


def _tensors(row: SheetRow, side: str, shapes: Shapes) -> Places:
    types = _named(row, f"{side}_dtypes", shapes, tensor_type)
    formats, origin_formats = (_named(row, f"{side}_{of}", shapes, tensor_format) for of in ("formats", "ori_formats"))
    with _reading(row, f"{side}_ori_shapes") as text:
        # A size of -1 means that it is unknown until the launch, when it is that of the tensor.
        is_unknown = _INFERRED.fullmatch(text) or "-" in text
        given = [] if is_unknown else _shapes(cell_value(text) or ())
        # Some tables have lost or gained entries here. Unless they match the tensors, the tensors' shapes stand.
        fits = [len(place) for place in given] == [len(place) for place in shapes]
        if not fits and any(given) and any(a and b and a != b for a, b in zip(formats, origin_formats, strict=True)):
            raise InputError(f"it does not have a shape for each tensor of {side}_shapes")
    origins = [shape for place in (given if fits else shapes) for shape in place]
    details = zip(types, formats, origins, origin_formats, strict=True)
    return tuple(
        tuple(
            TensorSpec(of_type, shape, layout or origin_layout, None if origin == shape else origin, origin_layout)
            for shape, (of_type, layout, origin, origin_layout) in zip(place, details, strict=False)
        )
        for place in shapes
    )


def _attributes(row: SheetRow, column: str) -> dict[str, Any]:
    with _reading(row, column) as text:
        value = text and cell_value(text) or {}
        if not isinstance(value, dict) or not all(isinstance(name, str) for name in value):
            raise InputError("it must be a dict from names to values, such as {'epsilon': 1e-6}")
        return value


def _files(row: SheetRow, column: str) -> tuple[Path | None, ...]:
    """A relative path starts at the table's folder."""
    with _reading(row, column) as text:
        names = [name for place in _as_items(cell_value(text or "()")) for name in _as_items(place) or [None]]
        return tuple(None if name in (None, "None") else row.file.parent / str(name) for name in names)
