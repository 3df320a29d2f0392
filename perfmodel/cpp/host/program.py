"""Asks an operator's compiled host code about a call. `driver/main.cpp` is the other end."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from perfmodel.cpp.host.crashes import crash_finding
from perfmodel.cpp.host.symbols import PLACEHOLDER_STATUS
from perfmodel.cpp.operators.architectures import platform_figures
from perfmodel.cpp.operators.calls import OperatorCall, TensorSpec, packed
from perfmodel.cpp.operators.definition import AttributeDefinition
from perfmodel.cpp.operators.tensor_types import FORMATS, TYPE_WITH_CODE, UNDEFINED, TensorType
from perfmodel.model.device import Device
from perfmodel.model.errors import InputError, KernelError, fault

MOST_SECONDS = 5
"""Of processor time, for one question. A real tiling takes microseconds."""
MOST_MEMORY = 4 << 30
MOST_OUTPUT = 1 << 25
_MOST_SECONDS_WAITED = 120
_MOST_PRINTED_SHOWN = 1 << 16

_LOG_LINE = re.compile(r"\[([^\]]*):(\d+)\](?:\s*\[[^\]]*\])*\s*(?:OpName:\[[^\]]*\])?(.*)", re.DOTALL)
_ATTRIBUTE_TYPES = {"Bool": np.bool_, "Int": np.int64, "Float": np.float32}
_NO_KEY = 2**64 - 1
_EMPTY_PLACE = -1


class ShapesRefused(InputError):
    """The operator's own host code will not take these inputs. The message has its words, if it logged any."""


@dataclass(frozen=True, kw_only=True)
class HostTiling:
    """What a tiling function decided."""

    key: int
    cores: int
    data: bytes
    workspaces: tuple[int, ...]
    """The size of each. The first includes Ascend C's own part."""
    schedule_mode: int
    """1 starts the kernel only once all its cores are free."""
    local_memory_bytes: int
    """How much of UB the kernel keeps from SIMT's cache. Zero if the tiling did not say."""
    logged_errors: str = ""
    """Its own words, to follow a sentence, if it logged errors and reported success all the same."""


@dataclass(frozen=True)
class HostProgram:
    """Each question starts the program afresh, so nothing that the host code does can outlast it or reach us."""

    path: Path
    device: Device
    lacking: str = ""
    """Lists the functions that it was linked without, since no source has them."""
    left_out: str = ""
    """The compiler's errors for files of its own that only infer outputs, and that it was linked without."""

    def describe(self) -> dict[str, Any]:
        """Everything that the host code registers: `operators` and `tiling_structs`."""
        description: dict[str, Any] = self._ask("describe", "the operator's definition", None)[0]
        return description

    def output_types(self, call: OperatorCall) -> list[TensorType]:
        codes = self._ask("types", f"{call.definition.type}'s type inference", call)[0]
        return [TYPE_WITH_CODE.get(code, UNDEFINED) for code in codes]

    def output_shapes(self, call: OperatorCall) -> list[tuple[int, ...]]:
        return list(map(tuple, self._ask("shapes", f"{call.definition.type}'s shape inference", call)[0]))

    def tiling(self, call: OperatorCall, *, keeps_places: bool) -> HostTiling:
        """With `keeps_places`, an absent optional input still counts in the indices of the inputs after it."""
        what = f"{call.definition.type}'s tiling"
        answer, errors = self._ask("tiling", what, call, keeps_places=keeps_places)
        if answer["key"] == _NO_KEY:
            raise fault("tiling_key", f"{what} made no valid tiling key{_quoted(errors)}")
        answer |= {"data": answer["data"].encode("latin-1"), "workspaces": (*answer["workspaces"],)}
        return HostTiling(**answer, logged_errors=_quoted(errors))

    def _ask(
        self, question: str, what: str, call: OperatorCall | None, *, keeps_places: bool = False
    ) -> tuple[Any, list[str]]:
        """The answer, and the errors that the operator logged on the way to it."""
        figures = platform_figures(self.device)
        rows = [(section, key, str(value)) for section, table in figures.items() for key, value in table.items()]
        words: list[int | str | bytes] = [
            question,
            len(rows),
            *(word for row in rows for word in row),
            *(_words_of(call, keeps_places=keeps_places) if call else ()),
        ]
        replies, status = self._run(b" ".join(map(_encoded, words)), what)
        if replies["answer"]:
            return replies["answer"][0], replies["error"]
        if replies["refused"]:
            when = "" if question == "tiling" else ", before its tiling ran"
            raise ShapesRefused(f"{what} refused these shapes{when} ({call}){_quoted(replies['error'])}")
        if self.lacking and status == PLACEHOLDER_STATUS:
            raise InputError(f"{what} needs what none of its sources defines:\n{self.lacking}")
        if not replies["signal"] and status >= 0:
            raise fault("host_crash", f"{what} ended the process with status {status}{_quoted(replies['error'])}")
        signal, exception = (replies["signal"] or [-status])[0], next(iter(replies["exception"]), None)
        raise KernelError([crash_finding(what, self.path, signal, exception, replies["frame"], MOST_SECONDS)])

    def _run(self, request: bytes, what: str) -> tuple[dict[str, list[Any]], int]:
        with tempfile.TemporaryFile() as reply, tempfile.TemporaryFile() as printed:
            limits = {"SECONDS": MOST_SECONDS, "MEMORY": MOST_MEMORY, "OUTPUT": MOST_OUTPUT}
            settings = {f"PERFMODEL_MOST_{name}": str(limit) for name, limit in limits.items()}
            try:
                status = subprocess.run(
                    [self.path],
                    input=request,
                    stdout=printed,
                    stderr=printed,
                    pass_fds=[reply.fileno()],
                    env=os.environ | settings | {"PERFMODEL_REPLY_FILE": str(reply.fileno())},
                    timeout=_MOST_SECONDS_WAITED,
                ).returncode
            except subprocess.TimeoutExpired:
                raise fault("host_hang", f"{what} is still waiting after {_MOST_SECONDS_WAITED} s") from None
            except OSError as error:
                raise InputError(f"cannot start the compiled host code in {self.path}: {error.strerror}") from None
            printed.seek(0)
            sys.stderr.write(printed.read(_MOST_PRINTED_SHOWN).decode(errors="replace"))
            reply.seek(0)
            replies = defaultdict(list)
            for line in filter(lambda line: line.endswith(b"}\n"), reply):
                for name, value in json.loads(line).items():
                    replies[name].append(value)
            return replies, status


def _quoted(errors: Sequence[str]) -> str:
    """The operator's own words, each with its line. Its macros often log the same thing twice."""
    places: dict[str, str] = {}
    for error in errors:
        text = error.encode("latin-1").decode(errors="replace")
        parts = _LOG_LINE.fullmatch(text)
        message = (parts[3] if parts else text).strip().strip('"').strip()
        places.setdefault(message, f"\n    at {os.path.realpath(parts[1])}:{parts[2]}" if parts else "")
    return ":" + "".join(f"\n  {message}{place}" for message, place in places.items()) if places else ""


def _encoded(word: int | str | bytes) -> bytes:
    if isinstance(word, int):
        return b"%d" % word
    data = word.encode() if isinstance(word, str) else word
    return b"%d %b" % (len(data), data)


def _words_of(call: OperatorCall, *, keeps_places: bool) -> Iterator[int | str | bytes]:
    yield call.definition.type
    for definitions, given in ((call.definition.inputs, call.inputs), (call.definition.outputs, call.outputs)):
        yield len(definitions)
        for position, definition in enumerate(definitions):
            tensors, is_followed = given.get(definition.name, ()), any(d.name in given for d in definitions[position:])
            yield len(tensors) or (_EMPTY_PLACE if keeps_places and is_followed and given is call.inputs else 0)
            for tensor in tensors:
                yield from _tensor_words(tensor, with_values=definition.is_value_dependent)
    yield len(call.definition.attributes)
    for attribute in call.definition.attributes:
        yield attribute.depth
        yield from _attribute_words(attribute, call.attributes[attribute.name], attribute.depth)


def _tensor_words(tensor: TensorSpec, *, with_values: bool) -> Iterator[int | bytes]:
    storage_format = tensor.format or "ND"
    yield from (tensor.type.code, FORMATS.index(tensor.origin_format or storage_format), FORMATS.index(storage_format))
    for shape in (tensor.shape if tensor.origin_shape is None else tensor.origin_shape, tensor.shape):
        yield from (len(shape), *shape)
    yield from (1, packed(tensor.values, tensor.type).tobytes()) if with_values and tensor.values is not None else (0,)


def _attribute_words(attribute: AttributeDefinition, value: Any, depth: int) -> Iterator[int | str | bytes]:
    if depth:
        yield len(value)
    if depth == 2:
        yield from (word for row in value for word in _attribute_words(attribute, row, 1))
    else:
        yield value if attribute.kind == "String" else np.array(value, _ATTRIBUTE_TYPES[attribute.element]).tobytes()
