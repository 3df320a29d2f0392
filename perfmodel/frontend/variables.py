"""Lvalues: variables, what pointers point at, and assignment to them."""

from __future__ import annotations

from dataclasses import replace

from perfmodel.frontend import arithmetic, calls, classes, conversions, initialisers, names, operators, vector_scopes
from perfmodel.frontend import values as v
from perfmodel.frontend.context import Reader
from perfmodel.frontend.ctype import (
    VOID,
    Class,
    Enumeration,
    Pointer,
    Reference,
    Type,
    bare,
    is_builtin,
    is_const,
    is_object,
    is_register,
    qualify,
    space_of,
)
from perfmodel.frontend.entities import Global, Variable
from perfmodel.frontend.values import MEMORY, Value, called, derived


def named_constant(reader: Reader, name: str, value: Value, place: str) -> Value:
    """A constant under a module-level name."""
    if isinstance(value.type, Enumeration) and value.type.binding:
        return value
    is_frozen = is_object(value.type) and not is_builtin(value.type, getattr(value.type, "name", ""))
    code = f"c.constant({value.code})" if is_frozen or value.code.startswith("c.record") else value.code
    module = reader.unit.module
    return Value(
        module.constant(name, code, place), value.type, number=value.number, is_constant=True, is_readonly=True
    )


def global_value(reader: Reader, variable: Global) -> Value:
    if None not in variable.instances:
        with reader.unit.instantiating(variable.name, reader.place):
            kind, _, inner = names.read_declared(reader, variable)
            owner = variable.scope.owner
            if inner.text in (";", ",") and owner and owner.definition:
                outside = (owner.template or owner.definition).outside
                inner.position = next((g.start for g in outside if g.name == variable.name), inner.position)
                while inner.text == "[":
                    inner.skip()
            variable.instances[None] = static_value(inner, variable.name, kind)
            reader.frame.refusals += inner.frame.refusals
    value: Value = variable.instances[None]
    if not value.is_constant:
        reader.frame.writes.add(v.EFFECTS)
    return value


def static_value(reader: Reader, name: str, kind: Type) -> Value:
    """Reads the initialiser of a variable that lasts as long as the kernel."""
    place = reader.place
    kind, value = initialisers.read_initialiser(reader, kind, name, zeroed=True)
    if is_const(kind) and value.is_constant:
        return named_constant(reader, name, value.as_type(bare(kind)), place)
    holder = reader.unit.module.constant(
        name, f"c.Static(lambda: {value.code})", place, (reader.position, reader.frame.instance or reader.scope)
    )
    return dereference(reader, Value(holder, Pointer(kind)), is_boxed=True)


def local_value(reader: Reader, variable: Variable) -> Value:
    if variable.frame is not reader.frame:
        raise reader.refuse(f"'{variable.name}' belongs to another function")
    variable = vector_scopes.as_seen_here(reader, variable)
    is_indirect = isinstance(variable.type, Reference) and variable.is_boxed
    storage = MEMORY if is_indirect else variable
    return Value(
        f"{variable.name}.value" if variable.is_boxed else variable.name,
        bare(variable.type),
        known_bounds=variable.bounds,
        reads=frozenset({storage}),
        is_lvalue=True,
        is_readonly=is_const(variable.type),
        variable=variable,
        reference=variable.name,
        storage=storage,
    )


def note_write(reader: Reader, value: Value) -> None:
    frame = reader.frame
    frame.writes.add(value.storage or MEMORY)
    if variable := value.variable:
        frame.notes.learn("written", variable.key)
        if isinstance(variable.type, Reference) and not is_object(value.type):
            frame.notes.learn("boxed", variable.key)


def address_of(reader: Reader, value: Value, *, for_writing: bool = True) -> Value:
    kind = Pointer(qualify(value.type, value.is_readonly, value.space))
    if value.arms:
        test, *arms = value.arms
        return operators.select(reader, test, *(address_of(reader, arm, for_writing=for_writing) for arm in arms))
    if for_writing and not value.is_readonly:
        note_write(reader, value)
    if is_object(value.type) and (value.reference in (None, value.code) or value.code.endswith(".value")):
        return value.as_type(kind)
    if value.variable:
        reader.frame.notes.learn("boxed", value.variable.key)
    if value.reference is None:
        return called("c.Box", kind, value)
    return derived(value.reference, kind, v.SUM if value.space else v.ATOM, value)


def reference_to(reader: Reader, value: Value, kind: Reference) -> Value:
    """What a reference is bound to: the object itself, or something with a `value`."""
    value = conversions.convert(reader, value, kind)
    if is_object(value.type):
        if not is_const(kind):
            note_write(reader, value)
        return value
    pointer = address_of(reader, value, for_writing=not is_const(kind))
    return called("c.Element", pointer.type, pointer) if value.space else pointer


def dereference(reader: Reader, pointer: Value, *, is_boxed: bool = False, for_member: bool = False) -> Value:
    pointer = conversions.decayed(pointer)
    if not isinstance(pointer.type, Pointer) or bare(pointer.type.target) is VOID:
        raise reader.refuse(f"{pointer.type} cannot be dereferenced")
    target, space = pointer.type.target, ""
    if conversions.is_memory(pointer.type):
        code, space = f"c.Element({pointer.code}).value", space_of(target)
    elif is_boxed or not is_object(bare(target)):
        code = f"{pointer.at(v.ATOM)}.value"
    elif for_member or pointer.code.partition("(")[0] in ("self", "c.tiling") or pointer.is_constant:
        code = pointer.at(v.ATOM)
    else:
        code = f"c.target({pointer.code})"
    value = derived(code, bare(target), v.ATOM, pointer)
    value.reads |= {MEMORY} if not is_object(value.type) else set()
    if space or is_boxed:
        value.reads |= {v.EFFECTS}
    reference = pointer.code if space else pointer.at(v.ATOM)
    return replace(
        value, is_lvalue=True, is_readonly=is_const(target), reference=reference, storage=MEMORY, space=space
    )


def _writable(reader: Reader, target: Value) -> None:
    if not target.is_lvalue or target.is_readonly:
        raise reader.refuse(f"'{target.code}' cannot be assigned to")
    note_write(reader, target)


def assign(reader: Reader, target: Value, value: Value) -> Value:
    if isinstance(target.type, Class) and (own := calls.operator_call(reader, "=", [target, value])):
        return own
    target = dereference(reader, address_of(reader, target)) if target.arms else target
    _writable(reader, target)
    value = conversions.convert(reader, value, target.type)
    classes.check_copied_plainly(reader, target.type, "operator=")
    value = classes.sliced(value, target.type)
    statement = f"{target.code} = {value.code}"
    if is_object(target.type):
        code = f"c.assign({target.code}, {value.code})"
        statement = f"{target.code}.assign({value.code})" if is_register(target.type) else code
    elif target.variable and not target.variable.is_boxed:
        code = f"({target.code} := {value.code})"
    else:
        code = f"c.store({_holder(target)}, {value.code})"
    return Value(
        code, target.type, reads=value.reads, has_effects=True, statement=statement, is_lvalue=is_object(target.type)
    )


def _holder(target: Value) -> str:
    return f"c.Element({target.reference})" if target.space else str(target.reference)


def update(reader: Reader, target: Value, operator: str, operand: Value, *, gives_old: bool = False) -> Value:
    """`target op= operand`, or `target++`. The target is evaluated once."""
    target = dereference(reader, address_of(reader, target)) if target.arms else target
    _writable(reader, target)
    is_private = target.variable and not target.variable.is_boxed and f"({target.code} := " not in operand.code
    if operand.has_effects and not is_private:  # it runs first, and may change the target
        name = reader.local_name("operand")
        inner = update(reader, target, operator, Value(name, operand.type, known_bounds=operand.known_bounds))
        statement = f"{name} = {operand.code}\n{inner.statement or inner.code}"
        return replace(inner, code=f"({name} := {operand.code}, {inner.code})[1]", statement=statement)
    if target.has_effects:
        name = reader.local_name("place")
        held = dereference(reader, Value(name, Pointer(target.type)), is_boxed=True)
        inner = update(reader, held, operator, operand, gives_old=gives_old)
        return replace(inner, code=f"({name} := {_holder(target)}, {inner.code})[1]", statement=None)
    result = operators.binary(reader, operator, replace(target, known_bounds=None), operand)
    if arithmetic.is_number(target.type):
        result = conversions.cast(reader, result, target.type)
    assigned = assign(reader, target, result)
    if result.code == f"{target.code} {operator} {operand.code}":
        assigned.statement = f"{target.code} {operator}= {operand.code}"
    if gives_old:
        assigned.code = f"({target.code}, {assigned.code})[0]"
    return assigned
