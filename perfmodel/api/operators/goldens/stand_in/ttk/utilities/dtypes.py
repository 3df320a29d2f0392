"""Low-precision types, and arrays of them to and from torch."""

from __future__ import annotations

from functools import partial
from importlib import import_module
from typing import Any

from perfmodel.model.torch_tensors import as_array

_IN_TORCH_TOO = ("bfloat16", "float8_e4m3fn", "float8_e5m2")


def _scalar_type(package: str, name: str) -> Any:
    return getattr(import_module(package), name)


numpy_bfloat16 = partial(_scalar_type, "ml_dtypes", "bfloat16")
numpy_int4 = partial(_scalar_type, "ml_dtypes", "int4")
numpy_float8_e4m3fn = partial(_scalar_type, "ml_dtypes", "float8_e4m3fn")
numpy_float8_e5m2 = partial(_scalar_type, "ml_dtypes", "float8_e5m2")
numpy_float8_e8m0 = partial(_scalar_type, "en_dtypes", "float8_e8m0")
numpy_float4_e2m1 = partial(_scalar_type, "en_dtypes", "float4_e2m1")
numpy_float4_e1m2 = partial(_scalar_type, "en_dtypes", "float4_e1m2")
numpy_hifloat8 = partial(_scalar_type, "en_dtypes", "hifloat8")


def numpy_to_torch_tensor(array: Any) -> Any:
    torch = import_module("torch")
    if array.dtype.name in _IN_TORCH_TOO:
        return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, array.dtype.name))
    return torch.from_numpy(array)


def torch_to_numpy_tensor(tensor: Any) -> Any:
    return as_array(tensor.contiguous(), "the golden's result")
