"""An operator, loaded from its folder."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from perfmodel.api.operators.arguments import MOST_TENSORS_IN_LIST, attribute_value, tensors_of
from perfmodel.api.operators.inference import accepts, completed
from perfmodel.api.operators.listing import listing
from perfmodel.api.operators.memory import with_seeded_values
from perfmodel.cpp.host.building import host_program
from perfmodel.cpp.host.program import HostTiling
from perfmodel.cpp.kernel import SourceKernel
from perfmodel.cpp.operators.architectures import architecture_of, devices_for
from perfmodel.cpp.operators.calls import OperatorCall, TensorSpec
from perfmodel.cpp.operators.definition import OperatorDefinition, TensorDefinition
from perfmodel.cpp.operators.folder import OperatorFolder, is_operator_folder, snake_case, usual_device
from perfmodel.cpp.operators.kernel_build import ChosenKernel, choose_kernel, tensor_macros
from perfmodel.cpp.operators.options import kernel_options
from perfmodel.cpp.operators.prebuilt import as_prebuilt
from perfmodel.cpp.operators.tensor_types import TensorType, tensor_type
from perfmodel.cpp.source.request import KernelSource, PathLike, checkouts_of
from perfmodel.model.device import DEFAULT_DEVICE, load_device
from perfmodel.model.errors import InputError, unknown_name
from perfmodel.model.whole_numbers import whole_number

_MOST_KERNELS_KEPT = 16


class NoBuildForDevice(InputError):
    """The operator is for other chips."""


class Operator:
    """An operator's folder with its host code built for one device. Load it again after an edit to its code.

    `folder` may end in `:TYPE` to choose among several operators that one folder defines. `sources` are the other
    checkouts that its code needs. Without a `device`, it takes the default one, or another if it has no build for that.
    With `only_definition`, the rest of the host code is not built, so its kernels can be compiled but not run.
    """

    def __init__(
        self,
        folder: PathLike,
        sources: Sequence[PathLike] | PathLike = (),
        device: Any = None,
        *,
        only_definition: bool = False,
    ) -> None:
        path, wanted = split_type(os.fspath(folder))
        if not is_operator_folder(path):
            raise InputError(f"{path} is not an operator's folder, which has op_host and op_kernel in it")
        self.device = load_device(usual_device(path) if device is None else device)
        self.chose_device = device is None and self.device.name != DEFAULT_DEVICE
        checkouts = tuple(Path(checkout).resolve() for checkout in checkouts_of(sources))
        self.folder = OperatorFolder(path.resolve(), architecture_of(self.device), checkouts)
        self.host = host_program(self.folder, self.device, only_definition=only_definition)
        description = self.host.describe()
        self.definition = self._own_definition(description["operators"], wanted)
        self.name = self.folder.name if len(description["operators"]) == 1 else snake_case(self.definition.type)
        self.options = kernel_options(self.folder, self.definition.type)
        self._tiling_layouts = None if only_definition else description["tiling_structs"]
        self._chosen: dict[object, ChosenKernel] = {}
        self._kernels: dict[KernelSource, SourceKernel] = {}
        if not any(map(self.folder.architecture.is_named, self.definition.socs)):
            others, devices = ", ".join(self.definition.socs) or "no AI core", devices_for(self.definition.socs)
            advice = f", so use the device {' or '.join(devices)}" if devices else ""
            raise NoBuildForDevice(
                f"{self.definition.type} has no build for {self.device.name}; it is built for {others}{advice}"
            )

    def _own_definition(self, described: Mapping[str, Any], wanted: str | None) -> OperatorDefinition:
        by_name = {name.lower(): name for name in described}
        name = by_name.get((wanted or self.folder.name).replace("_", "").lower())
        if name is None and (wanted or len(described) != 1):
            if wanted or not described:
                raise unknown_name(f"operator in {self.folder.path}:", wanted or self.folder.name, described)
            raise InputError(f"{self.folder.path} defines {', '.join(described)}; choose one with FOLDER:NAME")
        name = name or next(iter(described))
        return OperatorDefinition.described(name, described[name], self.folder.architecture)

    def call(
        self,
        inputs: Mapping[str, Any],
        attributes: Mapping[str, Any] | None = None,
        outputs: Mapping[str, Any] | None = None,
        seed: int = 0,
    ) -> OperatorCall:
        """A whole call, with default attributes and with the outputs that the host code infers.

        A tensor is a `TensorSpec`, an array or text such as `bf16:32x7168`, and a tensor list is a list of those. An
        entry of `outputs` replaces what would be inferred. It may also be only a type, the length of a list, or None
        to leave an optional output out. `seed` is for inputs whose values the host code reads, if none are given.
        """
        definition, outputs = self.definition, outputs or {}
        for what, given, known in (
            ("input", inputs, definition.inputs),
            ("attribute", attributes or {}, definition.attributes),
            ("output", outputs, definition.outputs),
        ):
            names = [each.name for each in known]
            for name in (name for name in given if name not in names):
                raise unknown_name(f"{what} of {definition.type}", name, names)
        tensors = {each.name: tensors_of(each, inputs.get(each.name)) for each in definition.inputs}
        values = {each.name: (attributes or {}).get(each.name) for each in definition.attributes}
        missing = [each.name for each in definition.inputs if each.presence == "required" and not tensors[each.name]]
        missing += [each.name for each in definition.attributes if values[each.name] is None and each.default is None]
        if missing or definition.inputs and not any(tensors.values()):
            raise InputError(f"{definition.type} needs {', '.join(missing) or 'its inputs'}.\n\n{self}")
        for each in definition.attributes:
            values[each.name] = each.default if values[each.name] is None else attribute_value(each, values[each.name])
        call = OperatorCall(definition, {name: items for name, items in tensors.items() if items}, {}, values)
        if not accepts(definition, call.inputs):
            prebuilt = as_prebuilt(definition, self.folder)
            call = replace(call, definition=prebuilt) if accepts(prebuilt, call.inputs) else call
        return self._with_outputs(with_seeded_values(call, seed, only_for_host=True), outputs)

    def _with_outputs(self, call: OperatorCall, given: Mapping[str, Any]) -> OperatorCall:
        described: dict[str, tuple[TensorSpec, ...]] = {}
        types: dict[str, TensorType] = {}
        counts: dict[str, int] = {}
        for output in self.definition.outputs:
            name, value = output.name, given.get(output.name, ...)
            if isinstance(value, int) and output.presence == "list":
                counts[name] = whole_number(f"the length of {name}", value, 1, MOST_TENSORS_IN_LIST)
            elif value is ... or isinstance(value, str) and ":" not in value:
                types |= {} if value is ... else {name: tensor_type(value)}
                counts[name] = _default_count(output, call)
            elif items := tensors_of(output, value):
                described[name], counts[name] = tuple(replace(item, values=None) for item in items), len(items)
            elif output.presence == "required":
                raise InputError(f"the output {name} of {self.definition.type} cannot be left out")
            else:
                counts[name] = 0
        return completed(self.host, replace(call, outputs=described), counts, types)

    def tiling(self, call: OperatorCall) -> HostTiling:
        """What its own tiling function decides. Raises `InputError` if that refuses the call."""
        if not self.definition.tiles:
            lacking = ", ".join(self.folder.missing_dependencies)
            hint = f"; give the checkout that has its dependencies ({lacking}) with --sources" if lacking else ""
            raise InputError(f"no source of {self.definition.type} registers a tiling for {self.device.name}{hint}")
        # The aclnn function that a build generates numbers the inputs as the definition does. Other callers skip gaps.
        kinds = {kind for command in self.folder.commands for kind in command.after("ACLNNTYPE")}
        return self.host.tiling(call, keeps_places=not kinds.isdisjoint(("aclnn", "aclnn_inner")))

    def kernel(self, call: OperatorCall, tiling_key: int | None) -> ChosenKernel:
        """The source, macros and template arguments that its build gives the kernel for this call.

        Without a key, the kernel keeps the branches of all its keys.
        """
        choice = (tiling_key, *tensor_macros(call).items())
        if choice not in self._chosen:
            self._chosen[choice] = choose_kernel(self.folder, self.options, call, tiling_key, self._tiling_layouts)
        return self._chosen[choice]

    def compiled(self, source: KernelSource) -> SourceKernel:
        """The latest few are kept, since most shapes of an operator share a kernel."""
        kernel = self._kernels.pop(source) if source in self._kernels else SourceKernel(source, self.device)
        self._kernels[source] = kernel
        if len(self._kernels) > _MOST_KERNELS_KEPT:
            del self._kernels[next(iter(self._kernels))]
        return kernel

    def __repr__(self) -> str:
        return listing(self.definition)


def split_type(spec: str) -> tuple[Path, str | None]:
    """The folder, and the operator's type if `:TYPE` follows it."""
    folder, _, name = spec.rpartition(":")
    has_type = bool(folder) and name.isidentifier() and not os.path.isdir(spec)
    return (Path(folder).expanduser(), name) if has_type else (Path(spec).expanduser(), None)


def _default_count(output: TensorDefinition, call: OperatorCall) -> int:
    """A list of outputs is as long as the list of inputs, or else as an attribute such as `num_split` says."""
    if output.name in call.inputs or output.presence != "list":
        is_absent_input = output.presence != "required" and output.name in (
            each.name for each in call.definition.inputs
        )
        return len(call.inputs.get(output.name, ())) or int(not is_absent_input)
    lists = [
        call.inputs[each.name]
        for each in call.definition.inputs
        if each.presence == "list" and each.name in call.inputs
    ]
    counts = [value for name, value in call.attributes.items() if name.startswith("num") and type(value) is int]
    if not lists and len(counts) != 1:
        raise InputError(f"give the number of tensors in the output list as {output.name}=COUNT")
    return len(lists[0]) if lists else whole_number(f"the length of {output.name}", counts[0], 1, MOST_TENSORS_IN_LIST)
