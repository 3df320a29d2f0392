"""The `compute` steps of a kernel case, as the commands that a kernel would issue for them."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from perfmodel import ascendc as ac
from perfmodel.ascendc.core import Setup
from perfmodel.device import Device
from perfmodel.dtypes import DType, as_dtype
from perfmodel.errors import InputError, KernelError, unknown_name
from perfmodel.execution import record
from perfmodel.memory.global_memory import GlobalMemory
from perfmodel.program import Bookkeeping, Call, Command, S, SetFlag, V, WaitFlag
from perfmodel.timing.vector_unit import ADDRESS_PERIOD
from perfmodel.validation.fields import Case, given, text, whole
from perfmodel.validation.vector_cases import build_program
from perfmodel.vector.trace import Binding, Trace

KINDS = ("vf", "ub_op", "scalar_loop", "scalar_read", "opaque_vf")
MOST_ELEMENTS = 1 << 18
MOST_CALLS = 4096

_SITE = "compute"
_AWAIT_VECTOR_PIPE = (SetFlag(V, _SITE, "set_flag", S, 0), WaitFlag(S, _SITE, "wait_flag", V, 0))
_CALL_NAMES = {"and": "bitwise_and", "or": "bitwise_or", "not": "bitwise_not"}
_TENSOR_PARAMETERS = ("src", "src0", "src1", "dst", "shared_tmp_buffer")
_CAST_OF = {"f32": "f32>f16", "f16": "f16>i8", "bf16": "bf16>f32", "i32": "i32>f32"}
"""What a cast is taken to be when a step names only one type."""


class Tile(NamedTuple):
    """What the steps work on."""

    dtype: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    addresses: Mapping[str, int]
    """In UB, by tensor, where known."""
    share: float
    """Below 1 for a short last tile."""


def commands_of(step: Case, tile: Tile, device: Device) -> list[Command]:
    kind = next((kind for kind in KINDS if kind in step), None)
    commands: list[Command]
    if kind == "vf":
        commands = [_call(step["vf"], tile)]
    elif kind == "opaque_vf":
        commands = [_call(_least_function(_shortened(step, "trips", tile), tile), tile)]
    elif kind == "ub_op":
        commands = _library_call(step, tile, device)
    elif kind == "scalar_read":
        commands = [*_AWAIT_VECTOR_PIPE, Bookkeeping(S, _SITE, "ub_access")]
    elif kind == "scalar_loop":
        accesses = _shortened(step, "elems", tile) * max(len(tile.inputs) + len(tile.outputs), 1)
        commands = [*_AWAIT_VECTOR_PIPE, Bookkeeping(S, _SITE, "ub_access", None, accesses)]
    else:
        raise InputError(f"a compute step must have one of {', '.join(KINDS)}: {step!r:.60}")
    return commands * whole(given(step, "calls", 1), "calls", most=MOST_CALLS)


def _shortened(step: Case, name: str, tile: Tile) -> int:
    return math.ceil(whole(step.get(name), name, most=MOST_ELEMENTS) * tile.share)


def _call(nodes: Any, tile: Tile) -> Call:
    body, addresses = build_program(nodes, tile.addresses)
    return Call(V, _SITE, "vf", Binding(Trace("vf", body), addresses, addresses))


def _least_function(trips: int, tile: Tile) -> list[dict[str, Any]]:
    """Stands in for a function that is described only in words: it loads each input and stores each output."""
    loads = [{"op": "VLDS", "dst": ["v"], "buf": name} for name in tile.inputs]
    stores = [{"op": "VSTS", "src": ["v"], "buf": name} for name in tile.outputs]
    return [{"loop": trips, "body": [*loads, *stores]}]


def _library_call(step: Case, tile: Tile, device: Device) -> list[Command]:
    """Records the real tensor-level call."""
    spelled = text(step["ub_op"], "ub_op")
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", spelled).lower()
    name, calls = _CALL_NAMES.get(name, name), _tensor_calls()
    if name not in calls:
        raise unknown_name("ub_op", spelled, calls)
    count, types = _shortened(step, "elems", tile), text(given(step, "t", tile.dtype), "t")
    source, _, result = (_CAST_OF.get(types, types) if name == "cast" else types).rpartition(">")
    dst_type, src_type = as_dtype(result), as_dtype(source or result)
    pitch = ac.ceil_div(count * 8 + ADDRESS_PERIOD, ADDRESS_PERIOD) * ADDRESS_PERIOD
    tensors = dict(zip(("src0", "src1"), tile.inputs, strict=False), dst=next(iter(tile.outputs), ""))

    def argument(parameter: str) -> Any:
        if parameter not in _TENSOR_PARAMETERS:
            return {"count": count, "round_mode": ac.RoundMode.CAST_RINT}.get(parameter, 1)
        known = tile.addresses.get(tensors.get("src0" if parameter == "src" else parameter, ""), 0)
        dtype: DType = dst_type if parameter == "dst" else src_type
        address = _TENSOR_PARAMETERS.index(parameter) * pitch + known % ADDRESS_PERIOD
        return ac.LocalTensor(dtype, ac.TPosition.VECCALC, address, max(count, 64))

    def kernel() -> None:
        parameters = inspect.signature(calls[name]).parameters.values()
        calls[name](**{p.name: argument(p.name) for p in parameters if p.default is p.empty or p.name == "count"})

    # The operands lie apart here, though the case's own kernel may have shared their space.
    roomy = replace(device, chip=replace(device.chip, ub_bytes=(len(_TENSOR_PARAMETERS) + 1) * pitch))
    try:
        recording = record(kernel, (), Setup(device=roomy, cores=1), GlobalMemory([], has_data=False))
    except (KernelError, TypeError, AttributeError) as error:
        raise InputError(f"ub_op {spelled} on {types}: {str(error).splitlines()[0]}") from None
    return recording.programs[0].commands


def _tensor_calls() -> dict[str, Any]:
    members = inspect.getmembers(ac, inspect.isfunction)
    return {name: call for name, call in members if ".tensor_ops." in call.__module__}
