"""The memory behind an operator's tensors. A large tensor takes up only the pages that the kernel touches."""

from __future__ import annotations

import ctypes
import mmap
import os
import tempfile
import zlib

import numpy as np

from perfmodel.api.workloads.definition import Input
from perfmodel.api.workloads.inputs import seeded
from perfmodel.api.workloads.tensor_files import read_tensor
from perfmodel.cpp.operators.calls import TensorSpec, packed, unpacked
from perfmodel.engine.host_memory import MAP_NORESERVE, lazy_pages
from perfmodel.model.dtypes import UNSIGNED, Array, DType, as_dtype, float16, float32, uint8
from perfmodel.model.errors import InputError

LARGEST_DENSE = 64 << 20
"""A seeded tensor of more bytes than this is one block of memory that is mapped again and again."""

_BLOCK_BYTES = 257 << 16
"""A whole number of pages on any system. The odd factor keeps rows and tiles from lining up with it."""
_FLOAT_RANGE, _INTEGER_RANGE = (-2, 2), (0, 2)
"""Integers are mostly indices or counts, so they are not negative."""
_MAP_FIXED = 0x10


def storage(tensor: TensorSpec) -> tuple[DType, tuple[int, ...]]:
    """The type and shape that the model keeps a tensor in. Types that it has no format for are kept as their bits."""
    if tensor.type.bits % 8 or tensor.type.bits not in (8, 16, 32, 64):
        return uint8, (tensor.nbytes,)
    if tensor.type.name in ("complex32", "complex64"):
        return float16 if tensor.type.bits == 32 else float32, (*tensor.shape, 2)
    try:
        return as_dtype(tensor.type.scalar_type), tensor.shape
    except InputError:
        return UNSIGNED[tensor.type.bits // 8], tensor.shape


def stored(values: Array, tensor: TensorSpec) -> Array:
    """Values of the tensor's type, in the type and shape of its storage."""
    dtype, shape = storage(tensor)
    return np.ascontiguousarray(packed(values, tensor.type)).reshape(-1).view(dtype.dtype).reshape(shape)


def read_values(name: str, path: str | os.PathLike[str], declared: TensorSpec | None) -> Array:
    """From a `.npy` file, or from a raw one that holds the `declared` tensor."""
    if os.fspath(path).lower().endswith(".npy"):
        return read_tensor(path)
    if declared is None:
        raise InputError(
            f"{path} is a raw file, which has no header: give its type and shape too, as {name}=TYPE:DIMxDIM"
        )
    return unpacked(read_tensor(path, *storage(declared)), declared)


def seeded_values(name: str, tensor: TensorSpec, seed: int) -> Array:
    """The same for the same name and seed."""
    if tensor.nbytes <= LARGEST_DENSE:
        return _dense(name, tensor, seed)
    block = TensorSpec(tensor.type, (_BLOCK_BYTES * 8 // tensor.type.bits,), range=tensor.range)
    memory = _repeated(stored(_dense(name, block, seed), block).tobytes(), tensor.nbytes)
    dtype, shape = storage(tensor)
    return unpacked(memory.view(dtype.dtype).reshape(shape), tensor)


def seeded_range(tensor: TensorSpec) -> tuple[float, float]:
    """Its own, or else the usual one for its type. An `e8m0` holds only positive powers of two."""
    usual = _FLOAT_RANGE if _is_float(tensor) else _INTEGER_RANGE
    return tensor.range or {"e8m0": (0.25, 4), "bool": (0, 1)}.get(tensor.type.name, usual)


def _is_float(tensor: TensorSpec) -> bool:
    dtype = storage(tensor)[0]
    return dtype.is_float or "float" in np.dtype(tensor.type.scalar_type or dtype.dtype).name


def _dense(name: str, tensor: TensorSpec, seed: int) -> Array:
    dtype, shape = storage(tensor)
    element = np.dtype(tensor.type.scalar_type or dtype.dtype)
    is_float, (low, high) = _is_float(tensor), seeded_range(tensor)
    if dtype.is_float or element.kind in "biu" and tensor.type.bits >= 8:
        return unpacked(seeded(Input(name, shape, dtype, (low, high)), seed), tensor)
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    if tensor.type.scalar_type is None:
        return rng.integers(0, 256, shape, np.uint8)
    values = rng.uniform(low, high, tensor.shape) if is_float else rng.integers(int(low), int(high) + 1, tensor.shape)
    return np.asarray(values).astype(element)


def untouched(shape: tuple[int, ...], dtype: DType) -> Array:
    """Zeros that take up memory only where they are written."""
    size = int(np.prod(shape, dtype=np.int64)) * dtype.size
    if size <= LARGEST_DENSE:
        return np.zeros(shape, dtype.dtype)
    return np.frombuffer(lazy_pages(size), dtype.dtype).reshape(shape)


def sparse_copy(values: Array) -> Array:
    """A copy for the kernel to update. Blocks of zeros, such as the unused part of a cache, are left untouched."""
    if values.nbytes <= LARGEST_DENSE:
        return values.copy()
    source, copy = values.reshape(-1).view(np.uint8), untouched((values.nbytes,), uint8)
    for start in range(0, len(source), 1 << 20):
        if (block := source[start : start + (1 << 20)]).any():
            copy[start : start + len(block)] = block
    return copy.view(values.dtype).reshape(values.shape)


def _repeated(block: bytes, size: int) -> Array:
    """`size` bytes that are the block over and over. A page is copied only when it is written."""
    whole = np.frombuffer(lazy_pages(-(-size // len(block)) * len(block)), np.uint8)
    map_at = ctypes.CDLL(None, use_errno=True).mmap
    map_at.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_int64]
    map_at.restype = ctypes.c_void_p
    access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | MAP_NORESERVE | _MAP_FIXED
    with tempfile.TemporaryFile() as file:
        file.write(block)
        file.flush()
        for address in range(whole.ctypes.data, whole.ctypes.data + len(whole), len(block)):
            if map_at(address, len(block), access, flags, file.fileno(), 0) != address:
                raise OSError(ctypes.get_errno(), "cannot map the memory for a large tensor")
    return whole[:size]
