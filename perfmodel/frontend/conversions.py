"""Implicit conversions with their ranks, and casts."""

from __future__ import annotations

from dataclasses import replace

from perfmodel import ascendc
from perfmodel.frontend import arithmetic, calls, classes, initialisers, variables
from perfmodel.frontend import values as v
from perfmodel.frontend.context import Reader
from perfmodel.frontend.ctype import (
    BOOL,
    BRACES,
    DOUBLE,
    FLOAT,
    INTEGERS,
    MASK,
    NULLPTR,
    NUMBER,
    STRING,
    UNDECLARED,
    VOID,
    Arithmetic,
    Array,
    Class,
    Enumeration,
    Pointer,
    Reference,
    Type,
    bare,
    is_builtin,
    is_const,
    is_integer,
    is_object,
    qualify,
    space_of,
)
from perfmodel.frontend.entities import CONSTRUCTOR, CONVERSION
from perfmodel.frontend.values import Value, called, derived, literal
from perfmodel.model import dtypes
from perfmodel.model.errors import InputError

EXACT, QUALIFIED, PROMOTION, CONVERTED, USER_DEFINED = 0.0, 0.1, 1.0, 2.0, 3.0
_BYTE = INTEGERS[8, False]


def dtype_code(reader: Reader, kind: Type) -> str:
    """The kernel language's name for an element type."""
    kind = bare(kind)
    if kind is NUMBER:
        return "None"
    kind = _BYTE if kind is BOOL or kind is VOID else kind.underlying if isinstance(kind, Enumeration) else kind
    try:
        dtype = dtypes.as_dtype(kind.form if isinstance(kind, Arithmetic) else "")
    except InputError:
        raise reader.refuse(f"tensors and pointers of {kind} are not supported") from None
    return "ac." + max((name for name in ascendc.__all__ if getattr(ascendc, name) is dtype), key=len)


def is_memory(kind: Type) -> bool:
    """Whether it points at elements in GM or UB."""
    return isinstance(kind, Pointer) and bool(space_of(kind.target)) and not is_object(bare(kind.target))


def null(kind: Pointer) -> Value:
    code = "None" if not is_memory(kind) else "c.NULL" if space_of(kind.target) == "__gm__" else "c.NO_TENSOR"
    return Value(code, kind, is_constant=True)


def item_pointer(element: Type) -> str:
    return "c.Among" if is_object(bare(element)) else "c.Item"


def decayed(value: Value) -> Value:
    if not isinstance(value.type, Array):
        return value
    return called(item_pointer(value.type.element), Pointer(qualify(value.type.element, value.is_readonly)), value)


def _distance(reader: Reader, derived_kind: Type, base: Type) -> int | None:
    """How far up the bases `base` is."""
    if derived_kind == base:
        return 0
    if isinstance(derived_kind, Class) and isinstance(base, Class) and derived_kind.definition:
        classes.members(reader, derived_kind)
        return derived_kind.lineage().index(base) if base in derived_kind.lineage() else None
    return None


def _is_same_array(a: Type, b: Type) -> bool:
    return isinstance(a, Array) and isinstance(b, Array) and (a.length, bare(a.element)) == (b.length, bare(b.element))


def _is_tiling_of(source: Type, kind: Type) -> bool:
    return source is UNDECLARED and isinstance(kind, Class) and not is_builtin(kind, kind.name)


def rank(reader: Reader, value: Value, parameter: Type, *, user_defined: bool = True) -> float | None:
    """How well a value fits a parameter: lower is better, and None is not at all."""
    kind, source = bare(parameter), value.type
    if isinstance(parameter, Reference) and not is_const(parameter) and not parameter.is_rvalue:
        fits = _distance(reader, source, kind) is not None or (is_memory(source) and source == kind)
        fits = fits or _is_tiling_of(source, kind)
        if not fits or value.is_readonly or not (value.is_lvalue or isinstance(kind, Class)):
            return None
        return (EXACT if source == kind else CONVERTED) + (0 if value.is_lvalue else 2 * QUALIFIED)
    if isinstance(parameter, Reference) and parameter.is_rvalue:
        return None if value.is_lvalue and source == kind else rank(reader, value, kind)
    if source == kind or (isinstance(source, Array) and isinstance(kind, Array) and source.length == kind.length):
        return QUALIFIED if isinstance(parameter, Reference) and not value.is_readonly else EXACT
    if kind is MASK:
        return QUALIFIED if arithmetic.is_number(source) or isinstance(source, Array | Pointer) else None
    if source is BRACES:
        return initialisers.rank_of_braces(reader, value, kind)
    if kind is NUMBER or (kind is UNDECLARED and isinstance(source, Class)):
        return QUALIFIED if arithmetic.is_number(source) == (kind is NUMBER) else None
    if isinstance(kind, Arithmetic) and arithmetic.is_number(source):
        if isinstance(source, Enumeration) and source.is_scoped:
            return None
        number = arithmetic.numeric(reader, value)
        return (
            PROMOTION
            if kind in (number, arithmetic.promoted(number)) or (number, kind) == (FLOAT, DOUBLE)
            else CONVERTED
        )
    if isinstance(kind, Pointer) and not isinstance(source, Class):
        return _pointer_rank(reader, decayed(value), kind)
    if kind is BOOL and isinstance(source, Pointer):
        return CONVERTED
    if (steps := _distance(reader, source, kind)) is not None or _is_tiling_of(source, kind):
        return CONVERTED + (steps or 0) / 100
    if user_defined and (_converter(reader, source, kind) or _is_constructible(reader, value, kind)):
        return USER_DEFINED
    return None


def _pointer_rank(reader: Reader, value: Value, kind: Pointer) -> float | None:
    source, target = value.type, bare(kind.target)
    if source is NULLPTR or (value.number == 0 and is_integer(source)) or value.origin:
        return CONVERTED
    if source is STRING:
        return EXACT if target is INTEGERS[8, True] else None
    if not isinstance(source, Pointer) or (is_const(source.target) and not is_const(kind.target)):
        return None
    if space_of(source.target) != space_of(kind.target) and not is_object(target):
        return None
    if bare(source.target) == target or _is_same_array(source.target, target):
        return EXACT if source == kind else QUALIFIED
    related = target in (VOID, UNDECLARED) or _is_tiling_of(bare(source.target), target)
    return CONVERTED if related or _distance(reader, bare(source.target), target) is not None else None


def _converter(reader: Reader, source: Type, kind: Type) -> calls.Candidate | None:
    """The conversion function of a class that leads to `kind` best."""
    if not isinstance(source, Class) or not source.definition:
        return None
    found = [
        calls.signature(reader, function, {}) for function in classes.members(reader, source).member(CONVERSION) or []
    ]
    ranks = [
        (rank(reader, Value("", bare(candidate.result)), kind, user_defined=False), candidate) for candidate in found
    ]
    return min((pair for pair in ranks if pair[0] is not None), key=lambda pair: pair[0] or 0, default=(0, None))[1]


def _is_constructible(reader: Reader, value: Value, kind: Type) -> bool:
    if not isinstance(kind, Class) or not kind.definition:
        return False
    constructors = [
        f for f in classes.members(reader, kind).names.get(CONSTRUCTOR, []) if "explicit" not in f.specifiers
    ]
    return bool(calls.viable(reader, constructors, None, [value], user_defined=False))


def convert(reader: Reader, value: Value, wanted: Type) -> Value:
    """An implicit conversion. An object stays the same object."""
    kind, source = bare(wanted), value.type
    if source == kind or (kind is NUMBER and arithmetic.is_number(source)):
        return value
    if source is BRACES:
        return initialisers.from_braces(reader, kind, value)
    if rank(reader, value, kind) is None:
        raise reader.refuse(f"{source} does not convert to {kind}")
    return _changed(reader, value, kind)


def _changed(reader: Reader, value: Value, kind: Type) -> Value:
    source = value.type
    if _distance(reader, source, kind) is not None or kind is UNDECLARED or isinstance(kind, Array) or source is STRING:
        return value
    if _is_tiling_of(source, kind):
        return as_tiling(reader, value, kind, kind)
    if converter := _converter(reader, source, kind):
        return convert(reader, calls.invoke(reader, converter, value, []), kind)
    if isinstance(kind, Class):
        return initialisers.construct(reader, kind, [value])
    if isinstance(kind, Pointer):
        return _to_pointer(reader, decayed(value), kind)
    if kind is BOOL and isinstance(source, Pointer):
        return called("bool", BOOL, value)
    if isinstance(kind, Arithmetic):
        return arithmetic.convert(reader, value, kind)
    raise reader.refuse(f"{source} cannot be cast to {kind}")


def as_tiling(reader: Reader, value: Value, struct: Type, result: Type) -> Value:
    if struct is UNDECLARED:
        reader.unit.reads_undeclared_tiling = True
        return replace(called("c.tiling", result, value), is_constant=False)
    return replace(
        called("c.tiling", result, value, extra=f", {classes.tiling_form(reader, struct)}"), is_constant=False
    )


def _to_pointer(reader: Reader, value: Value, kind: Pointer) -> Value:
    if value.type is NULLPTR or (value.number == 0 and space_of(kind.target) != "__ubuf__"):
        return null(kind)
    value = value.origin or value
    source, target = value.type, bare(kind.target)
    if not isinstance(source, Pointer):
        if not is_memory(kind) or not is_integer(source):
            raise reader.refuse(f"{source} cannot be cast to {kind}")
        function = "c.gm_pointer" if space_of(kind.target) == "__gm__" else "c.ub_pointer"
        return replace(called(function, kind, value, extra=f", {dtype_code(reader, target)}"), is_constant=False)
    actual, space = bare(source.target), space_of(source.target)
    kind = Pointer(qualify(kind.target, space=space))
    if actual == target or (target is VOID and space) or _is_same_array(actual, target):
        return value.as_type(kind)
    if is_object(target) and (_is_tiling_of(actual, target) or (space == "__gm__" and is_memory(source))):
        return as_tiling(reader, value, target, kind)
    if is_memory(source) and is_memory(kind):
        return derived(f"{value.at(v.ATOM)}.reinterpret_cast({dtype_code(reader, target)})", kind, v.ATOM, value)
    if target is UNDECLARED or _distance(reader, actual, target) or _distance(reader, target, actual):
        return value.as_type(kind)
    if is_object(actual) and is_integer(target) and not is_memory(kind):
        return called("c.Words", kind, value, extra=f", {classes.tiling_form(reader, actual)}")
    if isinstance(actual, Arithmetic) and isinstance(target, Arithmetic) and actual.bits == target.bits:
        return called("c.Punned", kind, value, extra=f', "{actual.form}", "{target.form}"')
    raise reader.refuse(f"a cast from {source} to {kind} is not supported: objects have no byte layout in the model")


def cast(reader: Reader, value: Value, wanted: Type) -> Value:
    """Any explicit conversion."""
    kind, source = bare(wanted), value.type
    if kind is VOID:
        return value.as_type(VOID)
    if isinstance(wanted, Reference) and (value.is_lvalue or is_object(source)):
        return _reference_cast(reader, value, wanted)
    if source == kind or source is BRACES:
        return initialisers.initial_value(reader, kind, value).as_type(kind)
    if isinstance(kind, Class):
        return initialisers.construct(reader, kind, [value])
    if isinstance(kind, Enumeration) and not kind.binding:
        return arithmetic.convert(reader, value, kind.underlying).as_type(kind)
    if is_memory(source) and isinstance(kind, Arithmetic) and kind is not BOOL and not kind.is_float:
        return address_number(value, kind)
    if isinstance(source, Enumeration) and source.binding:
        raise reader.refuse(f"{source} cannot be cast to {kind}: the model does not number its values")
    return _changed(reader, value, kind)


def address_number(pointer: Value, kind: Type) -> Value:
    """An address as an integer. It stays a pointer, to bytes, so that it can be added to and cast back."""
    result = derived(f"{pointer.at(v.ATOM)}.reinterpret_cast(ac.uint8)", kind, v.ATOM, pointer)
    result.origin = pointer
    return result


def _reference_cast(reader: Reader, value: Value, wanted: Reference) -> Value:
    kind, source = bare(wanted), value.type
    if _distance(reader, source, kind) is not None or _distance(reader, kind, source) is not None:
        return replace(value, type=kind, is_readonly=is_const(wanted))
    for name, method in (
        ("RegTensor", "view"),
        ("LocalTensor", "reinterpret_cast"),
        ("GlobalTensor", "reinterpret_cast"),
    ):
        if is_builtin(kind, name) and is_builtin(source, name) and isinstance(kind, Class):
            view = derived(f"{value.at(v.ATOM)}.{method}({dtype_code(reader, kind.arguments[0])})", kind, v.ATOM, value)
            return replace(
                view,
                is_lvalue=is_object(kind),
                storage=value.storage,
                variable=value.variable if is_object(kind) else None,
            )
    if is_memory(source) and is_memory(kind):
        target = dtype_code(reader, kind.target), dtype_code(reader, source.target)  # type: ignore[attr-defined]
        moved = called("c.Recast", Pointer(kind), variables.address_of(reader, value), extra=f", {', '.join(target)}")
        return variables.dereference(reader, moved)
    return variables.dereference(
        reader, _to_pointer(reader, variables.address_of(reader, value), Pointer(wanted.target))
    )


def condition(reader: Reader, value: Value) -> Value:
    """A value whose truth in Python is its truth in C."""
    if isinstance(value.type, Class):
        return convert(reader, value, BOOL)
    if value.type in (NULLPTR, STRING):
        return literal(value.type is STRING, BOOL)
    if not isinstance(value.type, Pointer):
        arithmetic.numeric(reader, value)
    return value
