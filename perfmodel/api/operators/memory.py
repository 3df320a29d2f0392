"""Lays an operator's tensors out in global memory, as the runtime does before a launch."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from perfmodel.api.operators.arrays import LARGEST_DENSE, seeded_values, sparse_copy, storage, stored, untouched
from perfmodel.ascendc.global_tensor import GlobalAddress
from perfmodel.cpp.operators.calls import OperatorCall, TensorSpec, unpacked
from perfmodel.cpp.operators.definition import TensorDefinition
from perfmodel.cpp.operators.folder import snake_case
from perfmodel.cpp.runtime.entry_arguments import gm_pointer
from perfmodel.engine.host_memory import check_room
from perfmodel.engine.replay.global_memory import lay_out
from perfmodel.model.device import Device
from perfmodel.model.dtypes import Array, uint8, uint64
from perfmodel.model.errors import InputError
from perfmodel.model.program import GlobalArray

_NAMES_STATE = re.compile(r"(^|_)(state|cache)s?($|\[)")
_SHAPE_WORDS = 9
"""What a kernel writes for each output whose shape it finds out: the number of axes, and up to eight sizes."""
_RANK_MASK = 0x7FFF_FFFF


def item_names(definition: TensorDefinition, items: Sequence[object]) -> list[str]:
    """What results and findings call a tensor, or each tensor of a list."""
    is_list = definition.presence == "list"
    return [f"{definition.name}[{index}]" if is_list else definition.name for index in range(len(items))]


def with_seeded_values(call: OperatorCall, seed: int, *, only_for_host: bool = False) -> OperatorCall:
    """Every input has values afterwards, or with `only_for_host` those that the host code reads."""
    inputs = dict(call.inputs)
    for definition in call.definition.inputs:
        if (items := inputs.get(definition.name)) and (definition.is_value_dependent or not only_for_host):
            inputs[definition.name] = tuple(
                item if item.values is not None else replace(item, values=seeded_values(name, item, seed))
                for name, item in zip(item_names(definition, items), items, strict=True)
            )
    return replace(call, inputs=inputs)


def _part(data: Array, tensor: TensorSpec) -> Array:
    """The tensor that lies at the start of `data`, as the model keeps it."""
    dtype, shape = storage(tensor)
    return data.reshape(-1).view(np.uint8)[: tensor.nbytes].view(dtype.dtype).reshape(shape)


def _state_inputs(call: OperatorCall) -> set[str]:
    """The inputs that are not outputs and may still be updated.

    They are named as a state or a cache, or shaped like an input that is updated in place. The vendor's optimisers
    return only the variable, and update its moments too. An operator without outputs may update any input.
    """
    inputs = {}
    for each in call.definition.inputs:
        items = call.inputs.get(each.name, ())
        for name, item in zip(item_names(each, items), items, strict=True):
            inputs[name] = item.shape, each.name in call.outputs or name in call.in_place.values()
    updated = {shape for shape, is_output in inputs.values() if is_output}
    return {
        name
        for name, (shape, is_output) in inputs.items()
        if not is_output and (shape in updated or not call.outputs or _NAMES_STATE.search(snake_case(name)))
    }


class OperatorMemory:
    """The arrays of one launch, and the addresses that the kernel's parameters get, up to its workspace."""

    def __init__(self, call: OperatorCall, workspace_bytes: int, device: Device, seed: int, *, data: bool) -> None:
        updated, call = call.updated, call.with_updated_as_outputs()
        self._call, self._seed, self._has_data = call, seed, data
        self._check_fits(workspace_bytes, device)
        self.state = _state_inputs(call)
        self.arrays: list[GlobalArray] = []
        self.addresses: list[GlobalAddress | None] = []
        self.outputs: dict[str, tuple[TensorSpec, GlobalArray]] = {}
        self._lists: list[tuple[GlobalArray, list[GlobalArray]]] = []
        inputs = {each.name: self._input_arrays(each) for each in call.definition.inputs}
        parameters = [self._parameter(each, inputs[each.name], call.inputs) for each in call.definition.inputs]
        shared = dict(zip(inputs, parameters, strict=True))
        for each in call.definition.outputs:
            items = call.outputs.get(each.name, ())
            arrays = inputs.get(each.name) or list(self._output_arrays(each, items))
            self.outputs |= zip(item_names(each, items), zip(items, arrays, strict=False), strict=True)
            if each.name not in updated:
                parameters.append(shared.get(each.name) or self._parameter(each, arrays, call.outputs))
        self._shaped_by_kernel = [each.name for each in call.definition.outputs if each.is_shaped_by_kernel]
        self._shapes = None
        if self._shaped_by_kernel:
            self._shapes = self._of_words("output shapes", len(self._shaped_by_kernel) * _SHAPE_WORDS)
            parameters.append(self._shapes)
        scratch = untouched((workspace_bytes,), uint8) if data else None
        workspace = GlobalArray("workspace", uint8, (workspace_bytes,), workspace_bytes, scratch)
        workspace.is_workspace = workspace.is_uncleared = True
        self.arrays.append(workspace)
        self.addresses = [GlobalAddress(array) if array else None for array in (*parameters, workspace)]
        self._fill_lists()

    def results(self) -> dict[str, Array]:
        """The outputs as the model keeps them. One whose shape the kernel wrote is cut down to that."""
        found = {
            name: _part(array.data, item) for name, (item, array) in self.outputs.items() if array.data is not None
        }
        if self._shapes is not None and self._shapes.data is not None:
            for name, (rank, *sizes) in zip(
                self._shaped_by_kernel, self._shapes.data.reshape(-1, _SHAPE_WORDS).tolist(), strict=True
            ):
                if name in found and rank:
                    tensor = replace(self.outputs[name][0], shape=tuple(sizes[: rank & _RANK_MASK]))
                    if tensor.nbytes <= found[name].nbytes:
                        self.outputs[name] = tensor, self.outputs[name][1]
                        found[name] = _part(found[name], tensor)
        return found

    def in_own_types(self, results: Mapping[str, Array]) -> dict[str, Array]:
        return {name: unpacked(values, self.outputs[name][0]) for name, values in results.items()}

    def _check_fits(self, workspace_bytes: int, device: Device) -> None:
        inputs = [item for items in self._call.inputs.values() for item in items]
        outputs = [
            item for name, items in self._call.outputs.items() if name not in self._call.inputs for item in items
        ]
        if (total := sum(item.nbytes for item in (*inputs, *outputs)) + workspace_bytes) > device.chip.gm_bytes:
            needs = f"the tensors and the workspace need {total / 2**30:,.1f} GiB"
            raise InputError(f"{needs}, and {device.name} has {device.chip.gm_bytes / 2**30:g} GiB")
        if self._has_data:
            dense = [item for item in inputs if item.values is None and item.nbytes <= LARGEST_DENSE]
            check_room(sum(item.nbytes for item in (*dense, *outputs)))

    def _input_arrays(self, definition: TensorDefinition) -> list[GlobalArray]:
        items = self._call.inputs.get(definition.name, ())
        arrays = []
        for name, item in zip(item_names(definition, items), items, strict=True):
            is_updated = definition.name in self._call.outputs or name in self._call.in_place.values()
            values = None if item.values is None else stored(item.values, item)
            is_writable = is_updated or name in self.state
            if is_updated and not self._has_data:
                values = None
            elif values is not None:
                values = sparse_copy(values) if is_writable else values
            elif self._has_data or not storage(item)[0].is_float or item.size <= 64:
                # Even without data, a kernel may steer by its indices and its scalars.
                values = stored(seeded_values(name, item, self._seed), item)
            arrays.append(GlobalArray(name, *storage(item), item.nbytes, values, writable=is_writable, is_padded=True))
        self.arrays += arrays
        return arrays

    def _output_arrays(self, definition: TensorDefinition, items: Sequence[TensorSpec]) -> Iterator[GlobalArray]:
        for name, item in zip(item_names(definition, items), items, strict=True):
            if name in self._call.in_place:
                shared = next(array for array in self.arrays if array.name == self._call.in_place[name])
                if shared.nbytes < item.nbytes:
                    raise InputError(f"the output '{name}' is {item}, too large for the memory of '{shared.name}'")
                yield shared
                continue
            dtype, shape = storage(item)
            array = GlobalArray(name, dtype, shape, item.nbytes, untouched(shape, dtype) if self._has_data else None)
            array.is_padded = True
            if item.range is not None:
                array.data = stored(seeded_values(name, item, self._seed), item) if self._has_data else None
            elif starts := definition.initial_values:
                row = definition.types.index(item.type) if len(starts) == len(definition.types) else 0
                if array.data is not None and starts[row]:
                    array.data.fill(starts[row])
            else:
                array.is_uncleared, array.is_output = True, not definition.is_shaped_by_kernel
            self.arrays.append(array)
            yield array

    def _parameter(
        self, definition: TensorDefinition, arrays: list[GlobalArray], tensors: Mapping[str, Sequence[TensorSpec]]
    ) -> GlobalArray | None:
        """A tensor list is passed as a table: where its addresses start, each tensor's shape, then the addresses."""
        if definition.presence != "list" or not arrays:
            return next(iter(arrays), None)
        words = [0]
        for index, item in enumerate(tensors[definition.name]):
            shape = item.shape or (1,)
            words += [(index or len(arrays)) << 32 | len(shape), *shape]
        words[0] = 8 * len(words)
        table = self._of_words(f"{definition.name} (the list)", len(words) + len(arrays), words)
        table.writable = False
        self._lists.append((table, arrays))
        return table

    def _of_words(self, name: str, count: int, first: Sequence[int] = ()) -> GlobalArray:
        data = np.zeros(count, np.uint64)
        data[: len(first)] = first
        self.arrays.append(GlobalArray(name, uint64, (count,), data.nbytes, data))
        return self.arrays[-1]

    def _fill_lists(self) -> None:
        lay_out(self.arrays)
        for table, arrays in self._lists:
            assert table.data is not None
            table.data[-len(arrays) :] = [gm_pointer(GlobalAddress(array)) for array in arrays]
