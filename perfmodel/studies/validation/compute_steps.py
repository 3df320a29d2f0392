"""The `compute` steps of a kernel case, as the commands that a kernel would issue for them."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from perfmodel import ascendc as ac
from perfmodel.ascendc.tensor_ops import choices
from perfmodel.engine.record.core import Setup
from perfmodel.engine.record.kernels import record
from perfmodel.engine.record.recording import Stopped
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.engine.timing.vector_unit import ADDRESS_PERIOD
from perfmodel.model.device import Device
from perfmodel.model.dtypes import DType, as_dtype
from perfmodel.model.errors import InputError, unknown_name
from perfmodel.model.pipes import S, V
from perfmodel.model.program import Call, Command, ScalarAccess, SetFlag, WaitFlag
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES, steps_of
from perfmodel.model.vector.outline import Outline
from perfmodel.model.vector.trace import Binding, Trace
from perfmodel.model.whole_numbers import whole_number
from perfmodel.studies.validation.fields import Case, given, text
from perfmodel.studies.validation.vector_cases import build_program

KINDS = ("vf", "ub_op", "scalar_loop", "scalar_read", "opaque_vf")
MOST_ELEMENTS = 1 << 18
MOST_CALLS = 4096

_SITE = "compute"
_AWAIT_VECTOR_PIPE = (SetFlag(V, _SITE, "set_flag", S, 0), WaitFlag(S, _SITE, "wait_flag", V, 0))
_UB_ACCESS = ScalarAccess(S, _SITE, "get_value", None, 0, 0, False)
_CALL_NAMES = {"and": "bitwise_and", "or": "bitwise_or", "not": "bitwise_not", "data_copy": "copy"}
_TENSOR_PARAMETERS = (
    "src",
    "src0",
    "src1",
    "dst",
    "shared_tmp_buffer",
    "sel_mask",
    "src_offset",
    "dst_offset",
    "dst0",
    "dst1",
)
_OWN_TYPES = {"sel_mask": "u8", "src_offset": "u32", "dst_offset": "u32"}
_SETTINGS = {
    "round_mode": ac.RoundMode.CAST_RINT,
    "cmp_mode": ac.CMPMODE.LT,
    "sel_mode": ac.SelMode.VSEL_TENSOR_TENSOR_MODE,
    "src_rep_stride": REGISTER_BYTES // BLOCK_BYTES,
    "src_base": 0,
    "dst_base": 0,
}
_MOST_REPEATS = 255
_CAST_OF = {"f32": "f32>f16", "bf16": "bf16>f32", "i32": "i32>f32", "i16": "i16>f16", "u8": "f16>u8"}
_CAST_OF |= dict.fromkeys(("f16", "i8"), "f16>i8")
"""What a cast is taken to be when a step names only one type."""


class TileOperands(NamedTuple):
    """What the steps work on."""

    dtype: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    addresses: Mapping[str, int]
    """In UB, by tensor, where known."""
    share: float
    """Below 1 for a short last tile."""


def commands_of(step: Case, tile: TileOperands, device: Device) -> list[Command]:
    kind = next((kind for kind in KINDS if kind in step), None)
    commands: list[Command]
    if kind == "vf":
        commands = [_call(step["vf"], tile)]
    elif kind == "opaque_vf":
        commands = [_call(_least_function(_shortened(step, "trips", tile), tile), tile)]
    elif kind == "ub_op":
        commands = _library_call(step, tile, device)
    elif kind == "scalar_read":
        commands = [*_AWAIT_VECTOR_PIPE, _UB_ACCESS]
    elif kind == "scalar_loop":
        accesses = _shortened(step, "elems", tile) * max(len(tile.inputs) + len(tile.outputs), 1)
        commands = [*_AWAIT_VECTOR_PIPE, _UB_ACCESS._replace(repeats=accesses)]
    else:
        raise InputError(f"a compute step must have one of {', '.join(KINDS)}: {step!r:.60}")
    return commands * whole_number("calls", given(step, "calls", 1), 0, MOST_CALLS)


def _shortened(step: Case, name: str, tile: TileOperands) -> int:
    return math.ceil(whole_number(name, step.get(name), 0, MOST_ELEMENTS) * tile.share)


def _call(nodes: Any, tile: TileOperands) -> Call:
    body, addresses = build_program(nodes, tile.addresses)
    return Call(V, _SITE, "vf", Binding(Trace("vf", body, Outline(list(steps_of(body)))), addresses, addresses))


def _least_function(trips: int, tile: TileOperands) -> list[dict[str, Any]]:
    """Stands in for a function that is described only in words: it loads each input and stores each output."""
    loads = [{"op": "VLDS", "dst": ["v"], "buf": name} for name in tile.inputs]
    stores = [{"op": "VSTS", "src": ["v"], "buf": name} for name in tile.outputs]
    return [{"loop": trips, "body": [*loads, *stores]}]


def _library_call(step: Case, tile: TileOperands, device: Device) -> list[Command]:
    """Records the real tensor-level call."""
    spelled = text(step["ub_op"], "ub_op")
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", spelled).lower()
    name, calls = _CALL_NAMES.get(name, name), _tensor_calls()
    if name not in calls:
        raise unknown_name("ub_op", spelled, calls)
    count, types = _shortened(step, "elems", tile), text(given(step, "t", tile.dtype), "t")
    source, _, result = (_CAST_OF.get(types, types) if name == "cast" else types).rpartition(">")
    dst_type, src_type = as_dtype("u8" if name.startswith("compare") else result), as_dtype(source or result)
    lanes = REGISTER_BYTES // src_type.itemsize
    pitch = ac.ceil_div(max(count, REGISTER_BYTES) * 8 + ADDRESS_PERIOD, ADDRESS_PERIOD) * ADDRESS_PERIOD
    tensors = dict(zip(("src0", "src1"), tile.inputs, strict=False), dst=next(iter(tile.outputs), ""))

    def argument(parameter: str, repeats: int) -> Any:
        if parameter not in _TENSOR_PARAMETERS:
            sizes = {"count": count, "mask": min(count, lanes)}
            return repeats if parameter.startswith("repeat") else (_SETTINGS | sizes).get(parameter, 1)
        known = tile.addresses.get(tensors.get("src0" if parameter == "src" else parameter, ""), 0)
        dtype: DType = as_dtype(_OWN_TYPES.get(parameter, dst_type if parameter == "dst" else src_type))
        address = _TENSOR_PARAMETERS.index(parameter) * pitch + known % ADDRESS_PERIOD
        return ac.LocalTensor(dtype, ac.TPosition.VECCALC, address, max(count, REGISTER_BYTES))

    def kernel() -> None:
        parameters = inspect.signature(calls[name]).parameters.values()
        required = [p.name for p in parameters if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
        strides = (1, 1, _SETTINGS["src_rep_stride"]) * any(p.name == "strides" for p in parameters)
        counted = {p.name: count for p in parameters if p.name == "count" and p.name not in required}
        # A call with no count takes repeats, of which one instruction holds only so many.
        repeats = math.ceil(count / lanes) if any(each.startswith("repeat") for each in required) else 1
        for done in range(0, repeats, _MOST_REPEATS):
            values = [argument(each, min(repeats - done, _MOST_REPEATS)) for each in required]
            calls[name](*values, *strides, **counted)

    # The operands lie apart here, though the case's own kernel may have shared their space.
    roomy = replace(device, chip=replace(device.chip, ub_bytes=(len(_TENSOR_PARAMETERS) + 1) * pitch))
    try:
        recording = record(kernel, (), Setup(device=roomy, cores=1), GlobalMemory([], has_data=False))
    except Stopped as stop:
        cause = str(stop.recording.exception or stop).splitlines()[0]
        raise InputError(f"ub_op {spelled} on {types}: {cause}") from None
    return recording.programs[0].commands


def _tensor_calls() -> dict[str, Any]:
    members = inspect.getmembers(ac, inspect.isfunction)
    calls = {name: call for name, call in members if re.search(r"\.(tensor_ops|library)\.", call.__module__)}
    return calls | {"compare": choices.compare, "select": choices.select}  # their forms with a tensor of bits
