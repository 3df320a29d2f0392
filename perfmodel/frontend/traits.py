"""The compiler's built-in questions about types, on which the traits of `standard.h` rest."""

from __future__ import annotations

from perfmodel.frontend import conversions, names, templates
from perfmodel.frontend.context import Dependent, Reader
from perfmodel.frontend.ctype import BOOL, Class, Enumeration, Pointer, bare
from perfmodel.frontend.values import Value, literal

NAMES = ("__is_class", "__is_enum", "__is_base_of", "__is_convertible", "__underlying_zero")


def read_trait(reader: Reader) -> Value:
    name, kinds = reader.take(), []
    while reader.take() != ")":
        kinds.append(bare(names.read_type(reader)))
    if any(map(templates.is_dependent, kinds)):
        raise Dependent
    first, last = kinds[0], kinds[-1]
    if name == "__underlying_zero":
        return literal(0, first.underlying if isinstance(first, Enumeration) else first)
    if name == "__is_convertible":
        return literal(conversions.rank(reader, Value("", first), last) is not None, BOOL)
    if name == "__is_base_of":
        is_related = conversions.rank(reader, Value("", Pointer(last)), Pointer(first)) is not None
        return literal(isinstance(first, Class) and is_related, BOOL)
    return literal(isinstance(first, Class if name == "__is_class" else Enumeration), BOOL)
