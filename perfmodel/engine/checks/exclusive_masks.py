"""Finds stores whose masks cannot select the same lane, whatever the data: the two branches of a vector `if`."""

from __future__ import annotations

from collections.abc import Hashable

from perfmodel.model.vector.outline import Access
from perfmodel.model.vector.trace import Binding, Trace

Conditions = dict[Hashable, frozenset[str]]
"""What holds in every lane that a mask selects: for each question about the data, the answers that are possible."""

_ORDERS = {"lt": "<", "le": "<=", "eq": "=", "ge": ">=", "gt": ">", "ne": "<>?"}
"""The outcomes for which each comparison holds. `?` is the outcome when an operand is NaN."""
_SET, _CLEAR = frozenset("1"), frozenset("0")
_WITHIN_SOURCES = ("rename", "mask_move", "mask_and")
_WITHIN_MASK = ("compare", "compares", "mask_move", "mask_and", "mask_or", "mask_xor", "mask_not")


def are_exclusive(binding: Binding, first: Access, second: Access) -> bool:
    """Whether two stores lay their lanes over the same bytes, under masks that rule each other out."""
    if not (first.guarded and second.guarded) or _layout(binding, first) != _layout(binding, second):
        return False
    trace = binding.trace
    if "conditions" not in trace.memo:
        trace.memo["conditions"] = _conditions_of_stores(trace)
    one, other = (trace.memo["conditions"][store.position] for store in (first, second))
    return any(answers.isdisjoint(other.get(question, answers)) for question, answers in one.items())


def _layout(binding: Binding, store: Access) -> Hashable:
    instruction, (offset, *strides), _ = binding.trace.steps[store.position]
    return binding.addresses[store.pointer] + offset, tuple(strides), instruction.mode, instruction.options[-1]


def _conditions_of_stores(trace: Trace) -> dict[int, Conditions]:
    """The conditions of each guarded store's mask, by the store's position."""
    stores = {access.position: Conditions() for access in trace.accesses if access.guarded}
    value_in: dict[str, tuple[int, str]] = {}  # for each register, the position and register that its value came from
    held: dict[str, Conditions] = {}
    for position, (instruction, values, _) in enumerate(trace.steps):
        name, governing = instruction.name, held.get(instruction.mask or "", {})
        if position in stores:
            stores[position] = governing
        sources = tuple(value_in.get(register) for register in instruction.src)
        # Only the latest few conditions are kept, so that a mask that a loop narrows does not grow without end.
        known = dict(list(governing.items())[-8:]) if name in _WITHIN_MASK else {}
        for register in instruction.src if name in _WITHIN_SOURCES else ():
            known |= list(held.get(register, {}).items())[-8:]
        if name in ("compare", "compares"):
            known[sources, values, instruction.dtype, instruction.options] = frozenset(_ORDERS[instruction.mode])
        elif name == "mask_not":
            known[sources[0]] = _CLEAR
        for register in instruction.dst:
            value_in[register] = sources[0] if name == "rename" and sources[0] else (position, register)
            if register.startswith("p"):
                held[register] = known | {value_in[register]: _SET}
    return stores
