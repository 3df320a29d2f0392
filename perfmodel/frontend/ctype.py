"""C++ types."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from perfmodel.frontend.entities import ClassDefinition, ClassTemplate, Field, Scope


class Type:
    pass


@dataclass(frozen=True, eq=False)
class Special(Type):
    name: str

    def __str__(self) -> str:
        return self.name


VOID, NULLPTR, AUTO, STRING, BRACES = map(Special, ("void", "nullptr_t", "auto", "a string", "a braced list"))
NUMBER = Special("a number")
"""In the built-in headers: a parameter that takes any arithmetic value as it is."""
MASK = Special("a mask")
"""In the built-in headers: a count of lanes, or an array of two words with a bit for each."""
UNDECLARED = Special("tiling data")
"""A tiling struct whose definition is not at hand."""


@dataclass(frozen=True, eq=False)
class Arithmetic(Type):
    name: str
    form: str
    """The name of its conversion in `c`."""
    bits: int
    signed: bool = True
    is_float: bool = False

    @property
    def bounds(self) -> tuple[int, int]:
        low = -(1 << self.bits - 1) if self.signed else 0
        return (0, 1) if self is BOOL else (low, low + (1 << self.bits) - 1)

    def __str__(self) -> str:
        return self.name


BOOL = Arithmetic("bool", "boolean", 8, False)
INTEGERS = {
    (bits, signed): Arithmetic(f"{'' if signed else 'u'}int{bits}_t", f"{'i' if signed else 'u'}{bits}", bits, signed)
    for bits in (8, 16, 32, 64)
    for signed in (True, False)
}
INT, UINT, LONG, ULONG = INTEGERS[32, True], INTEGERS[32, False], INTEGERS[64, True], INTEGERS[64, False]
FLOATS = {
    name: Arithmetic(name, form, bits, is_float=True)
    for name, form, bits in (
        ("double", "f64", 64),
        ("float", "f32", 32),
        ("half", "f16", 16),
        ("bfloat16_t", "bf16", 16),
        ("fp8_e4m3fn_t", "e4m3", 8),
        ("fp8_e5m2_t", "e5m2", 8),
        ("fp8_e8m0_t", "e8m0", 8),
        ("hifloat8_t", "hif8", 8),
        ("fp4x2_e2m1_t", "e2m1x2", 8),
        ("fp4x2_e1m2_t", "e1m2x2", 8),
        ("int4b_t", "i4x2", 8),
    )
}
"""With the packed formats, which only tensors hold."""
DOUBLE, FLOAT = FLOATS["double"], FLOATS["float"]


@dataclass(frozen=True)
class Qualified(Type):
    base: Type
    const: bool = False
    space: str = ""
    """`__gm__`, `__ubuf__` or nothing."""

    def __str__(self) -> str:
        return " ".join(filter(None, ("const" * self.const, self.space, str(self.base))))


@dataclass(frozen=True)
class Pointer(Type):
    target: Type

    def __str__(self) -> str:
        return f"{self.target}*"


@dataclass(frozen=True)
class Reference(Type):
    target: Type
    is_rvalue: bool = False

    def __str__(self) -> str:
        return f"{self.target}&"


@dataclass(frozen=True)
class Array(Type):
    element: Type
    length: Any
    """A number, None until an initialiser gives it, or a `Placeholder`."""

    def __str__(self) -> str:
        return f"{self.element}[{self.length or ''}]"


@dataclass(frozen=True)
class Placeholder(Type):
    """A template parameter that is still to be deduced."""

    name: str
    is_pack: bool = False
    is_template: bool = False


@dataclass(frozen=True)
class Pattern(Type):
    """A class template with placeholders among its arguments."""

    template: ClassTemplate | Placeholder
    arguments: tuple[Any, ...]


@dataclass(eq=False)
class Enumeration(Type):
    name: str
    scope: Scope
    underlying: Arithmetic
    is_scoped: bool
    binding: str | None = None
    """The kernel language's enumeration that it stands for."""

    def __str__(self) -> str:
        return self.name


@dataclass(eq=False)
class Class(Type):
    """A struct, or one instance of a class template. Its members are read when they are first needed."""

    name: str
    definition: ClassDefinition | None
    template: ClassTemplate | None = None
    arguments: tuple[Any, ...] = ()
    scope: Scope | None = None
    bases: list[Class] = field(default_factory=list)
    dependent_bases: list[Class] = field(default_factory=list)
    """The bases that its template's arguments decide. A plain name is not looked up in them."""
    fields: list[Field] = field(default_factory=list)
    python_name: str = ""
    has_init: bool = False
    attributes: set[str] = field(default_factory=set)
    """The Python names taken in its hierarchy. No method overrides another, since calls are bound statically."""

    def lineage(self) -> list[Class]:
        return [self, *(ancestor for base in self.bases for ancestor in base.lineage())]

    def __str__(self) -> str:
        return self.name + (f"<{', '.join(map(str, self.arguments))}>" if self.template else "")


def qualify(base: Type, const: bool = False, space: str = "") -> Type:
    if not (const or space) or isinstance(base, Reference):
        return base
    if isinstance(base, Array):
        return Array(qualify(base.element, const, space), base.length)
    if isinstance(base, Qualified):
        return Qualified(base.base, const or base.const, space or base.space)
    return Qualified(base, const, space)


def bare(kind: Type) -> Type:
    """Without reference and qualifiers: the type of an expression."""
    kind = kind.target if isinstance(kind, Reference) else kind
    return kind.base if isinstance(kind, Qualified) else kind


def is_const(kind: Type) -> bool:
    if isinstance(kind, Reference | Array):
        return is_const(kind.target if isinstance(kind, Reference) else kind.element)
    return isinstance(kind, Qualified) and kind.const


def space_of(kind: Type) -> str:
    return kind.space if isinstance(kind, Qualified) else ""


def is_integer(kind: Type) -> bool:
    return isinstance(kind, Arithmetic) and not kind.is_float


def is_builtin(kind: Type, *names: str) -> bool:
    """Whether it is one of these classes of the built-in headers."""
    return isinstance(kind, Class) and kind.name in names and kind.definition is not None and kind.definition.is_builtin


def is_register(kind: Type) -> bool:
    return is_builtin(kind, "RegTensor", "MaskReg", "UnalignReg", "AddrReg")


def is_object(kind: Type) -> bool:
    """Whether its Python value changes in place. Any other value is immutable, and assignment rebinds it."""
    return kind is UNDECLARED or (isinstance(kind, Class | Array) and not is_builtin(kind, "LocalTensor", "AnyLocal"))
