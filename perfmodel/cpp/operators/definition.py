"""An operator's definition: its inputs, outputs and attributes, as its own `OpDef` class gives them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from perfmodel.cpp.operators.architectures import Architecture
from perfmodel.cpp.operators.tensor_types import FORMATS, TYPE_WITH_CODE, UNDEFINED, TensorType


@dataclass(frozen=True, kw_only=True)
class TensorDefinition:
    """An input or an output. Entry i of every tensor's `types` and `formats` makes the i-th supported combination."""

    name: str
    presence: Literal["required", "optional", "list"]
    types: tuple[TensorType, ...]
    formats: tuple[str, ...]
    types_are_free: bool = False
    """Any of its types goes with any combination of the others."""
    formats_are_free: bool = False
    takes_type_of: str = ""
    takes_shape_of: str = ""
    """These name an input, if the definition says that the tensor follows one."""
    initial_values: tuple[float, ...] = ()
    """What the runtime fills an output with before the launch: one value, or one for each combination."""
    is_value_dependent: bool = False
    """The host code reads its values."""
    is_shaped_by_kernel: bool = False
    """Only the kernel finds out how much of this output there is."""


@dataclass(frozen=True, kw_only=True)
class AttributeDefinition:
    name: str
    kind: str
    """`Bool`, `Int`, `Float` or `String`, after `List` once for each level of nesting."""
    default: Any
    """None if the caller must give it."""

    @property
    def depth(self) -> int:
        return self.kind.count("List")

    @property
    def element(self) -> str:
        return self.kind.replace("List", "")


@dataclass(frozen=True, kw_only=True)
class OperatorDefinition:
    """With the changes that its configuration for one architecture makes."""

    type: str
    """Its name in the toolkit, such as `AddRmsNorm`."""
    inputs: tuple[TensorDefinition, ...]
    outputs: tuple[TensorDefinition, ...]
    attributes: tuple[AttributeDefinition, ...]
    socs: tuple[str, ...]
    """The chips that it has a build for."""
    settings: Mapping[str, str]
    """What the configuration tells the build, such as `opFile.value`."""
    infers_shapes: bool
    infers_types: bool
    tiles: bool

    @classmethod
    def described(cls, name: str, description: Mapping[str, Any], architecture: Architecture) -> OperatorDefinition:
        """From what the host program says of it."""
        configs = description["configs"]
        config: Mapping[str, Any] = next((configs[soc] for soc in configs if architecture.is_named(soc)), {})
        inputs, outputs = (_merged(description[side], config.get(side, ())) for side in ("inputs", "outputs"))
        by_name = {tensor["name"]: tensor for tensor in inputs}
        for tensors, flag, positions in (
            (inputs, "is_value_dependent", description["value_dependent_inputs"]),
            (outputs, "is_shaped_by_kernel", description["outputs_shaped_by_kernel"]),
        ):
            for position, tensor in enumerate(tensors):
                tensor[flag] |= position in positions
        return cls(
            type=name,
            inputs=tuple(_tensor(tensor, by_name) for tensor in inputs),
            outputs=tuple(_tensor(tensor, by_name) for tensor in outputs),
            attributes=tuple(map(_attribute, description["attributes"])),
            socs=tuple(configs),
            settings=config.get("settings", {}),
            infers_shapes=description["infers_shapes"],
            infers_types=description["infers_types"],
            tiles=description["tiles"],
        )


def _merged(general: list[dict[str, Any]], for_chip: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """What a configuration leaves unsaid of a tensor stays as the general definition has it."""
    tensors = {tensor["name"]: dict(tensor) for tensor in general}
    for tensor in for_chip:
        kept = [key for key in ("types", "formats", "is_value_dependent") if not tensor[key]]
        earlier = tensors.get(tensor["name"], tensor)
        tensors[tensor["name"]] = tensor | {key: earlier[key] for key in kept}
    return list(tensors.values())


def _tensor(tensor: Mapping[str, Any], inputs: Mapping[str, Mapping[str, Any]]) -> TensorDefinition:
    leader = {what: inputs.get(tensor["follows"]) for what in tensor["followed"].split()}
    typed, formatted = leader.get("type") or tensor, leader.get("format") or tensor
    return TensorDefinition(
        name=tensor["name"],
        presence=tensor["presence"],
        types=tuple(TYPE_WITH_CODE.get(code, UNDEFINED) for code in typed["types"]),
        types_are_free=typed["types_are_free"],
        formats=tuple(FORMATS[code] if code < len(FORMATS) else "RESERVED" for code in formatted["formats"]),
        formats_are_free=formatted["formats_are_free"],
        takes_type_of=tensor["follows"] if leader.get("type") else "",
        takes_shape_of=tensor["follows"] if leader.get("shape") else "",
        initial_values=tuple(tensor["initial_values"]),
        is_value_dependent=tensor["is_value_dependent"],
        is_shaped_by_kernel=tensor["is_shaped_by_kernel"],
    )


def _attribute(attribute: Mapping[str, Any]) -> AttributeDefinition:
    kind, default = attribute["kind"], attribute["default"]
    if default is None and not attribute["is_required"]:
        default = [] if "List" in kind else {"Bool": False, "Int": 0, "Float": 0.0}.get(kind, "")
    if kind.endswith("Float") and default is not None:
        # The default has been through a C float. This gives back 1e-06 in place of 9.999999974752427e-07.
        default = np.array(default, np.float32).astype(str).astype(float).tolist()
    return AttributeDefinition(name=attribute["name"], kind=kind, default=default)
