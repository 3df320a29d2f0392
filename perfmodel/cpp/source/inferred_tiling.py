"""A tiling struct that is defined nowhere. Its fields come from the values given and from what clang misses."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import numpy as np

from perfmodel.cpp.source.request import CPP_TYPES
from perfmodel.model.dtypes import as_dtype
from perfmodel.model.struct_values import fields_of, is_list

UNNAMED = "__Tiling"
"""What `GET_TILING_DATA` reads when nothing names a struct."""

_PLAIN_INTEGER = "int64_t"
_LENGTH_IF_NOT_GIVEN = 1024
_ERROR = re.compile(r"^(.*?):(\d+):\d+: (?:fatal )?error: (.*(?:\n(?!.*: error: ).*)*)", re.MULTILINE)
_UNKNOWN_TYPE = re.compile(r"(?:unknown type name|use of undeclared identifier) '(\w+)'")
_UNKNOWN_MEMBER = re.compile(r"no member named '(\w+)' in '(\w+)'")
_CONFLICT = re.compile(r"conflicting types for parameter '\w+' \('([\w ]+)'(?: \(aka [^)]*\))? vs\. '([\w ]+)'")

FieldPath = tuple[str, ...]


@dataclass
class Member:
    kind: str | None = _PLAIN_INTEGER
    """None for a struct."""
    lengths: tuple[int, ...] = ()


@dataclass
class InferredTiling:
    names: list[str] = field(default_factory=list)
    """What the source calls the struct."""
    members: dict[FieldPath, Member] = field(default_factory=dict)
    """Those that the source mentions."""

    def definition(self, values: Any = None) -> str:
        if not self.names:
            return ""
        given = dict(_members_of(values))
        text = self._struct((), {path: _merged(member, given.get(path)) for path, member in self.members.items()})
        return text + "".join(f"using {name} = {self.names[0]};\n" for name in self.names[1:])

    def _struct(self, path: FieldPath, members: Mapping[FieldPath, Member]) -> str:
        inner, lines = "", []
        for each, member in sorted(members.items()):
            if each[:-1] == path:
                inner += "" if member.kind else self._struct(each, members)
                lengths = "".join(f"[{length}]" for length in member.lengths)
                lines.append(f"{member.kind or self._struct_name(each)} {each[-1]}{lengths};")
        return f"{inner}struct {self._struct_name(path)} {{ {' '.join(lines)} }};\n"

    def _struct_name(self, path: FieldPath) -> str:
        return "__".join((self.names[0], *path))

    def mentioned_part(self, value: Any, path: FieldPath = ()) -> Any:
        """The values without the fields that the source never mentions."""
        if is_list(value):
            return [self.mentioned_part(item, path) for item in value]
        if (fields := fields_of(value)) is None:
            return value
        return {
            name: self.mentioned_part(item, (*path, name))
            for name, item in fields.items()
            if (*path, name) in self.members
        }

    def likely_misspelling(self, message: str, arguments: Sequence[Any]) -> str:
        """For a message about a missing field: a question about a field that was given and that nothing reads."""
        missing = re.search(r"no field '([\w.]+)", message)
        unread = {
            ".".join(path).lower(): ".".join(path)
            for value in arguments
            for path, _ in _members_of(value)
            if path not in self.members
        }
        nearest = get_close_matches(missing[1].lower(), unread, n=1) if missing and self.names else []
        return f". Is '{unread[nearest[0]]}' meant?" if nearest else ""

    def learn(self, errors: str, files: Mapping[str, str], tiling_names: set[str]) -> bool:
        """Adds what clang's errors show to be missing. Returns whether there was anything."""
        before = self.definition()
        structs = {self._struct_name(path): path for path in [(), *self.members] if self.names}
        structs |= dict.fromkeys(self.names, ())
        for path, number, message in _ERROR.findall(errors):
            line = "".join(files.get(path, "").split("\n")[int(number) - 1 : int(number)])
            if (unknown := _UNKNOWN_TYPE.match(message)) and unknown[1] not in self.names:
                self.names += [unknown[1]] * (unknown[1] in tiling_names or unknown[1].endswith("TilingData"))
            elif (missing := _UNKNOWN_MEMBER.match(message)) and missing[2] in structs:
                use = re.search(rf"(?:\.|->)\s*{missing[1]}\b\s*((?:\[[^\]]*\]\s*)*)(\.)?", line)
                lengths = (_LENGTH_IF_NOT_GIVEN,) * (use[1].count("]") if use else 0)
                member = Member(None if use and use[2] else _PLAIN_INTEGER, lengths)
                self.members.setdefault((*structs[missing[2]], missing[1]), member)
            elif conflict := _CONFLICT.search(message):
                self._follow_the_other_argument(set(conflict.groups()) - {_PLAIN_INTEGER, "long"}, line)
        return self.definition() != before

    def _follow_the_other_argument(self, other_types: set[str], line: str) -> None:
        """A template that takes two values of one type shows what the field's real type is."""
        for path, member in self.members.items() if len(other_types) == 1 else ():
            if member.kind == _PLAIN_INTEGER and re.search(rf"(\.|->)\s*{path[-1]}\b", line):
                member.kind = next(iter(other_types))


def _merged(mentioned: Member, given: Member | None) -> Member:
    if given is None:
        return mentioned
    return Member(mentioned.kind if given.kind == _PLAIN_INTEGER and mentioned.kind else given.kind, given.lengths)


def _members_of(values: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Member]]:
    for name, value in (fields_of(values) or {}).items():
        lengths = []
        while is_list(value):
            lengths.append(max(len(value), 1))
            value = next((item for item in value if isinstance(item, float)), value[0]) if len(value) else 0
        yield (*path, name), Member(_kind_of(value), tuple(lengths))
        yield from _members_of(value, (*path, name))


def _kind_of(value: Any) -> str | None:
    if fields_of(value) is not None:
        return None
    if isinstance(value, float):
        return "float"
    return CPP_TYPES[as_dtype(value.dtype).name] if isinstance(value, np.generic) else _PLAIN_INTEGER
