"""Notices when an object has been changed in place, and puts it back as it was."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from operator import is_
from typing import Any, NamedTuple

ABSENT: Any = object()


class Watch(NamedTuple):
    """Something is unchanged while `look()` returns the very object `seen`."""

    what: str
    look: Callable[[], Any]
    seen: Any
    restore: Callable[[], object]


def watch_name(namespace: dict[str, Any], name: str) -> Watch:
    look = partial(namespace.get, name, ABSENT)
    seen = look()
    restore = partial(namespace.pop, name, None) if seen is ABSENT else partial(namespace.__setitem__, name, seen)
    return Watch(f"the variable {name}", look, seen, restore)


def watch_attribute(owner: object, name: str, what: str) -> Watch:
    """For a slot, a cell's contents or a part of a function."""

    def look() -> Any:
        try:
            return getattr(owner, name)
        except (AttributeError, ValueError):  # an empty cell raises ValueError
            return ABSENT

    seen = look()
    restore = (
        partial(object.__delattr__, owner, name) if seen is ABSENT else partial(object.__setattr__, owner, name, seen)
    )
    return Watch(what, look, seen, restore)


def _has_same_items(now: Mapping[Any, Any], before: dict[Any, Any]) -> bool:
    return len(now) == len(before) and all(map(is_, now.values(), before.values())) and all(map(is_, now, before))


def watch_class(kind: type) -> Watch:
    before = dict(vars(kind))

    def restore() -> None:
        for name in vars(kind).keys() - before.keys():
            type.__delattr__(kind, name)
        for name, member in before.items():
            if vars(kind).get(name, ABSENT) is not member:
                type.__setattr__(kind, name, member)

    def look() -> bool:
        # Copying or pickling an object leaves this note on its class.
        members, no_note = vars(kind), {"__slotnames__": None}
        return _has_same_items(members, before) or _has_same_items(members | no_note, before | no_note)

    return Watch(f"the class {kind.__name__}", look, True, restore)


def watch_dict(items: dict[Any, Any], what: str) -> Watch:
    before = dict(items)
    return Watch(
        what, partial(_has_same_items, items, before), True, lambda: (dict.clear(items), dict.update(items, before))
    )


def watch_list(items: list[Any], what: str) -> Watch:
    before = list(items)

    def look() -> bool:
        return len(items) == len(before) and all(map(is_, items, before))

    return Watch(what, look, True, partial(list.__setitem__, items, slice(None), before))


def watch_set(items: set[Any], what: str) -> Watch:
    before = set(items)
    return Watch(what, partial(before.__eq__, items), True, lambda: (set.clear(items), set.update(items, before)))


def watch_array(array: Any, what: str) -> Watch:
    before = array.copy()
    return Watch(what, lambda: array.tobytes() == before.tobytes(), True, partial(array.__setitem__, ..., before))
