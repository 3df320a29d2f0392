"""Lists of tensors in GM. A kernel takes their arrays as `*arguments`, and gives that tuple to `ListTensorDesc`."""

from __future__ import annotations

import operator
from collections.abc import Sequence

from perfmodel.ascendc.global_tensor import GlobalAddress, GlobalTensor
from perfmodel.engine.source import here
from perfmodel.model.dtypes import DType, as_dtype, float32
from perfmodel.model.errors import fault


class TensorDesc:
    """One tensor of a list, once `ListTensorDesc.get_desc` has filled it in."""

    def __init__(self, dtype: DType = float32) -> None:
        self.dtype = as_dtype(dtype)
        self.address: GlobalAddress | None = None
        self.index = 0

    def set_shape_addr(self, shape_ptr: object) -> None:
        """C++ needs room for the sizes. Python does not."""

    def get_data_ptr(self) -> GlobalAddress:
        if self.address is None:
            raise fault("out_of_bounds", "a TensorDesc is used before get_desc has filled it in", here())
        return self.address.reinterpret_cast(self.dtype)

    def get_data_obj(self) -> GlobalTensor:
        return GlobalTensor(self.get_data_ptr())

    def get_index(self) -> int:
        return self.index

    def get_dim(self) -> int:
        return len(self.get_data_ptr().array.shape)

    def get_shape(self, offset: int) -> int:
        return self.get_data_ptr().array.shape[offset]


class ListTensorDesc:
    """The two lengths bound a list's table in C++, and have no effect here."""

    def __init__(self, data: Sequence[GlobalAddress] = (), length: int = 0, shape_size: int = 0) -> None:
        self.init(data)

    def init(self, data: Sequence[GlobalAddress], length: int = 0, shape_size: int = 0) -> None:
        if not isinstance(data, Sequence) or not all(isinstance(each, GlobalAddress) for each in data):
            raise TypeError("ListTensorDesc takes a sequence of the kernel's array arguments")
        self._addresses = tuple(data)

    def get_size(self) -> int:
        return len(self._addresses)

    def get_data_ptr(self, index: int, dtype: DType | None = None) -> GlobalAddress:
        if not 0 <= (index := operator.index(index)) < len(self._addresses):
            raise fault("out_of_bounds", f"tensor {index} is asked of a list of {len(self._addresses)}", here())
        address = self._addresses[index]
        return address.reinterpret_cast(dtype or address.dtype)

    def get_desc(self, desc: TensorDesc, index: int) -> None:
        desc.address, desc.index = self.get_data_ptr(index), index
