"""The notation for operations that the vendor's library carries out as several instructions."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from perfmodel.model.errors import InputError

MOST_INSTRUCTIONS = 1000
"""In one sequence."""

_TERM = re.compile(r"(?:([1-9]\d{0,2})\*)?([^\s*.]+)(?:\.(\w+))?")


class SequenceTerm(NamedTuple):
    opcode: str
    dtype: str = ""
    """Empty for the type of the operation itself."""


Stages = tuple[tuple[SequenceTerm, ...], ...]
"""The instructions of a stage are independent, and all wait for the last instruction of the stage before.

In the first stage the last instruction waits for all operands, and the others only for the first.
"""


def parse_sequences(sequences: Mapping[str, Sequence[str]]) -> dict[str, Stages]:
    """A stage is written like `2*VCMP VADD.i32`, or is the name of a sequence that was listed earlier."""
    parsed: dict[str, Stages] = {}
    for name, written in sequences.items():
        if not written or not all(isinstance(stage, str) and stage.strip() for stage in written):
            raise InputError(f"vector.sequences.{name} must list at least one opcode")
        parsed[name] = tuple(stage for text in written for stage in parsed.get(text) or [_stage(name, text)])
        if sum(map(len, parsed[name])) > MOST_INSTRUCTIONS:
            raise InputError(f"vector.sequences.{name} passes the limit of {MOST_INSTRUCTIONS:,} instructions")
    return parsed


def _stage(name: str, text: str) -> tuple[SequenceTerm, ...]:
    terms: list[SequenceTerm] = []
    for word in text.split():
        if not (found := _TERM.fullmatch(word)):
            raise InputError(f"vector.sequences.{name} has {word!r}, not an opcode such as VADD, 2*VADD or VADD.i32")
        terms += [SequenceTerm(found[2], found[3] or "")] * int(found[1] or 1)
    return tuple(terms)
