"""Tiling keys that stand for a kernel's template arguments, as `ASCENDC_TPL_ARGS_DECL` declares them."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, product

from perfmodel.cpp.operators.tensor_types import TYPE_WITH_CODE
from perfmodel.model.errors import InputError, fault

TEMPLATE_CONSTANTS = {
    **{f"ASCENDC_TPL_{bits}_BW": bits for bits in (1, 2, 4, 8)},
    "ASCENDC_TPL_UI_RANGE": 0,
    "ASCENDC_TPL_UI_LIST": 1,
    "ASCENDC_TPL_UI_MIX": 2,
    "ASCENDC_TPL_AIV_ONLY": 0,
    "ASCENDC_TPL_AIC_ONLY": 1,
    "ASCENDC_TPL_MIX_AIV_1_0": 4,
    "ASCENDC_TPL_MIX_AIC_1_0": 5,
    "ASCENDC_TPL_MIX_AIC_1_1": 6,
    "ASCENDC_TPL_MIX_AIC_1_2": 7,
    "ASCENDC_TPL_AICORE": 8,
    "ASCENDC_TPL_VECTORCORE": 9,
    "ASCENDC_TPL_MIX_AICORE": 10,
    "ASCENDC_TPL_MIX_VECTOR_CORE": 11,
    "ASCENDC_TPL_INPUT(index)": "(100000000 + (index))",
    "ASCENDC_TPL_OUTPUT(index)": "(900000000 + (index))",
}
MOST_KEYS_LISTED = 4096
_FIRST_TENSOR_REFERENCE = 100_000_000
"""From here up, a choice only names the input or output whose type the parameter follows."""
_OPERATIONS: dict[type, Callable[..., int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.Mod: operator.mod,
    ast.LShift: lambda number, bits: number << min(bits, 64),
    ast.RShift: operator.rshift,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.BitXor: operator.xor,
}


@dataclass(frozen=True)
class KeyField:
    """One template parameter. The fields of a key are packed from its lowest bit up."""

    name: str
    kind: str
    bits: int
    choices: tuple[range, ...]

    def value_of(self, packed: int) -> int | None:
        """An unsigned field holds the position of its value among the choices. The others hold the value."""
        if self.kind != "UINT":
            return packed
        for choice in self.choices:
            if packed < len(choice):
                return choice[packed]
            packed -= len(choice)
        return None

    def packed(self, value: int) -> int | None:
        """The opposite of `value_of`."""
        if self.kind != "UINT":
            return value
        before = 0
        for choice in self.choices:
            if value in choice:
                return before + choice.index(value)
            before += len(choice)
        return None

    def as_argument(self, value: int) -> str:
        if self.kind == "DATATYPE" and value in TYPE_WITH_CODE:
            return TYPE_WITH_CODE[value].cpp_name
        return ("false", "true")[value] if self.kind == "BOOL" else str(value)


@dataclass(frozen=True)
class KeySelection:
    """One `ASCENDC_TPL_ARGS_SEL`: the kernel is built for every combination of these choices."""

    choices: dict[str, tuple[range, ...]]
    tiling_struct: str | None

    def includes(self, values: dict[str, int]) -> bool:
        named = ((value, self.choices[name]) for name, value in values.items() if name in self.choices)
        return all(any(value in choice for choice in choices) for value, choices in named)


@dataclass(frozen=True)
class TemplateKeys:
    fields: tuple[KeyField, ...]
    selections: tuple[KeySelection, ...]

    @classmethod
    def read(cls, code: str) -> TemplateKeys | None:
        """From a kernel's preprocessed text in which the toolkit's macros still stand. None if it declares none."""
        if not (declaration := next(macro_calls(code, "ASCENDC_TPL_ARGS_DECL"), None)):
            return None
        fields = []
        for kind, (name, *words) in _parts(declaration[1:], "DECL"):
            bits = number(words.pop(0)) if kind == "UINT" else 1 if kind == "BOOL" else 8
            fields.append(KeyField(name, kind, bits, _choices(kind, words)))
        return cls(tuple(fields), tuple(map(_selection, macro_calls(code, "ASCENDC_TPL_ARGS_SEL"))))

    def arguments(self, key: int, operator_type: str, place: str) -> tuple[list[str], str | None]:
        """The template arguments as C++, and the tiling struct if the key has its own."""
        values, rest = {}, key
        for field in self.fields:
            rest, packed = divmod(rest, 1 << field.bits)
            if (value := field.value_of(packed)) is not None:
                values[field.name] = value
        chose = f"{operator_type}'s tiling chose the key {key}"
        if rest or len(values) < len(self.fields):
            raise fault("tiling_key", f"{chose}, which does not fit the kernel's ASCENDC_TPL_ARGS_DECL", place)
        arguments = [field.as_argument(values[field.name]) for field in self.fields]
        selection = next((each for each in self.selections if each.includes(values)), None)
        if selection is None and self.selections:
            shown = ", ".join(f"{name}={argument}" for name, argument in zip(values, arguments, strict=True))
            raise fault("tiling_key", f"{chose} ({shown}), and no ASCENDC_TPL_ARGS_SEL builds a kernel for it", place)
        return arguments, selection.tiling_struct if selection else None

    def built(self, type_codes: Set[int]) -> list[int]:
        """The keys that the build makes kernels for. Those whose type parameters are among `type_codes` are preferred.

        A selection of more than `MOST_KEYS_LISTED` combinations gives only its first.
        """
        selections = self.selections or (KeySelection({}, None),)
        of_these_types = [key for selection in selections for key in self._keys_of(selection, type_codes)]
        keys = of_these_types or [key for selection in selections for key in self._keys_of(selection, None)]
        return list(dict.fromkeys(keys))

    def _keys_of(self, selection: KeySelection, type_codes: Set[int] | None) -> Iterator[int]:
        parts, shift = [], 0
        for field in self.fields:
            choices = selection.choices.get(field.name) or field.choices
            values = islice(chain.from_iterable(choices), MOST_KEYS_LISTED)
            is_free = field.kind not in ("DATATYPE", "DTYPE") or type_codes is None
            packed = (field.packed(value) for value in values if is_free or value in (type_codes or ()))
            parts.append([bits << shift for bits in packed if bits is not None])
            shift += field.bits
        return map(sum, islice(product(*parts), MOST_KEYS_LISTED))


def macro_calls(code: str, name: str) -> Iterator[list[str]]:
    """The arguments of each call."""
    for call in re.finditer(rf"\b{name}\s*\(", code):
        arguments, start, depth = [], call.end(), 1
        for mark in re.compile(r'"[^"]*"|[(),]').finditer(code, start):
            depth += (mark[0] == "(") - (mark[0] == ")")
            if not depth or mark[0] == "," and depth == 1:
                arguments.append(code[start : mark.start()].strip())
                start = mark.end()
            if not depth:
                break
        yield [argument for argument in arguments if argument]


def number(text: str) -> int:
    """As for the vendor's build, this must be arithmetic on literals once the preprocessor has run."""
    plain = re.sub(r"\b(0[xX][0-9a-fA-F]+|\d+)[uUlL]+\b", r"\1", text)
    plain = plain.replace("true", "1").replace("false", "0")
    try:
        return _evaluated(ast.parse(" ".join(plain.split()), mode="eval").body)
    except (SyntaxError, KeyError, ValueError, ArithmeticError, RecursionError):
        raise InputError(
            f"a tiling key or template choice must be a number, or a macro for one, not '{text}'"
        ) from None


def _evaluated(node: ast.expr) -> int:
    match node:
        case ast.Constant(value=int(value)):
            return value
        case ast.UnaryOp(op=ast.USub()):
            return -_evaluated(node.operand)
        case ast.BinOp():
            return _OPERATIONS[type(node.op)](_evaluated(node.left), _evaluated(node.right))
    raise ValueError


def _parts(calls: Sequence[str], suffix: str) -> Iterator[tuple[str, list[str]]]:
    """The vendor's build looks for these by name, so the commas between them may be missing."""
    for call in calls:
        for named in re.finditer(rf"\bASCENDC_TPL_(\w+)_{suffix}\b", call):
            yield named[1], next(macro_calls(call[named.start() :], named[0]), [""])


def _selection(calls: Sequence[str]) -> KeySelection:
    choices, tiling_struct = {}, None
    for kind, words in _parts(calls, "SEL"):
        if kind == "TILING_STRUCT":
            tiling_struct = ", ".join(words)
        elif kind not in ("KERNEL_TYPE", "DETERMINISTIC"):  # These two are no part of the key.
            choices[words[0]] = _choices(kind, words[1:])
    return KeySelection(choices, tiling_struct)


def _choices(kind: str, words: Sequence[str]) -> tuple[range, ...]:
    """Unsigned choices start with their form. Unless that is a list, a count of ranges and their ends come next."""
    numbers = []
    for word in words:
        # The vendor's build logs a choice that is not a number, and goes on without it.
        with suppress(InputError):
            numbers.append(number(word.rpartition("::")[2]))
    ends: list[int] = []
    if kind == "UINT" and numbers and numbers.pop(0) != TEMPLATE_CONSTANTS["ASCENDC_TPL_UI_LIST"] and numbers:
        count = numbers.pop(0)
        ends, numbers = numbers[: 2 * count], numbers[2 * count :]
    singles = [value for value in numbers if kind == "UINT" or value < _FIRST_TENSOR_REFERENCE]
    ranges = [range(first, last + 1) for first, last in zip(ends[::2], ends[1::2], strict=False)]
    return (*ranges, *(range(value, value + 1) for value in singles))
