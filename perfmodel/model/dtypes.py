"""The number formats of the vector core."""

from __future__ import annotations

import struct
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from perfmodel.model.errors import InputError, unknown_name
from perfmodel.model.small_floats import hif8_code, hif8_value
from perfmodel.model.symbolic import apply
from perfmodel.model.torch_tensors import is_torch, numpy_type

Array = NDArray[Any]

_KNOWN: dict[Any, DType] = {}


def _digits(dtype: np.dtype[Any]) -> int:
    return int(ml_dtypes.finfo(dtype).nmant)  # type: ignore[no-untyped-call]


def as_double(value: Any) -> float:
    """Like `float`, and a NaN keeps all its bits: kernels move integers through float variables."""
    number = float(value)
    if number == number or not isinstance(value, np.generic) or value.itemsize not in (2, 4):
        return number
    bits, digits = int.from_bytes(value.tobytes(), "little"), _digits(value.dtype)
    double = bits >> 8 * value.itemsize - 1 << 63 | 0x7FF << 52 | (bits & (1 << digits) - 1) << 52 - digits
    return float(struct.unpack("<d", double.to_bytes(8, "little"))[0])


class DType:
    """An element type. NumPy accepts it as a dtype, and calling it makes a scalar: `half(0.1)`."""

    __slots__ = ("dtype", "is_float", "is_signed", "name", "size")
    part: DType | None = None
    """For a complex type, the type of its real and imaginary parts."""

    def __init__(self, name: str, scalar_type: type, *aliases: str) -> None:
        self.name = name
        self.dtype: np.dtype[Any] = np.dtype(scalar_type)
        self.size = self.dtype.itemsize
        self.is_float = "float" in self.dtype.name
        self.is_signed = self.is_float or name.startswith("i")
        for key in (self, name, *aliases, self.dtype.name, self.dtype, scalar_type):
            _KNOWN.setdefault(key, self)

    def sizeof(self) -> int:
        return self.size

    @property
    def itemsize(self) -> int:
        return self.size

    def bits_of(self, value: Any) -> int:
        """The bit pattern of a scalar converted to this type as C would: floats round, integers wrap."""
        if not self.is_float:
            return int(value) & ((1 << 8 * self.size) - 1)
        number = as_double(value)
        if self is float32 and abs(number) < 3e38:  # by far the commonest, and NumPy is slow at it
            return int.from_bytes(struct.pack("<f", number), "little")
        if number != number and self.size > 1:
            double, digits = int.from_bytes(struct.pack("<d", number), "little"), _digits(self.dtype)
            payload = (double & (1 << 52) - 1) >> 52 - digits or 1 << digits - 1
            return (double >> 63 << 8 * self.size - 1) | (1 << 8 * self.size - 1) - (1 << digits) | payload
        with np.errstate(over="ignore"):
            return int.from_bytes(np.array(number, self.dtype).tobytes(), "little")

    def value_of(self, bits: int) -> Any:
        """The Python number that has this bit pattern."""
        return np.frombuffer(bits.to_bytes(self.size, "little"), self.dtype)[0].item()

    def __call__(self, value: Any) -> Any:
        return apply(self._scalar, value)

    def _scalar(self, value: Any) -> Any:
        return np.frombuffer(self.bits_of(value).to_bytes(self.size, "little"), self.dtype)[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> str:
        return self.name


class _NamedOnly(DType):
    """A type that only its own name stands for. An array of its NumPy type is not taken to hold it."""

    def __init__(self, name: str, storage: type, *aliases: str) -> None:
        self.name, self.dtype, self.size = name, np.dtype(storage), np.dtype(storage).itemsize
        self.is_float = self.is_signed = True
        _KNOWN.update(dict.fromkeys((name, *aliases), self))


class _HiFloat8(_NamedOnly):
    """A scalar of it is a `uint8` that holds its bits."""

    def bits_of(self, value: Any) -> int:
        return int(value) if type(value) is np.uint8 else hif8_code(float(value))

    def value_of(self, bits: int) -> float:
        return hif8_value(bits)


class _Complex(_NamedOnly):
    """The real part comes first. NumPy has no complex32, so a scalar of that is a `uint32` that holds its bits."""

    part: DType

    def __init__(self, name: str, storage: type, part: DType) -> None:
        super().__init__(name, storage)
        self.part = part

    def bits_of(self, value: Any) -> int:
        if type(value) is self.dtype.type:
            return int.from_bytes(value.tobytes(), "little")
        return self.part.bits_of(value.real) | self.part.bits_of(value.imag) << 4 * self.size

    def value_of(self, bits: int) -> complex:
        return complex(*map(self.part.value_of, divmod(bits, 1 << 4 * self.size)[::-1]))


float32 = DType("f32", np.float32, "float", "fp32")
float16 = half = DType("f16", np.float16, "half", "fp16")
bfloat16 = DType("bf16", ml_dtypes.bfloat16)
float8_e4m3fn = DType("e4m3", ml_dtypes.float8_e4m3fn, "fp8_e4m3fn")
float8_e5m2 = DType("e5m2", ml_dtypes.float8_e5m2, "fp8_e5m2")
float8_e8m0 = DType("e8m0", ml_dtypes.float8_e8m0fnu, "fp8_e8m0")
int8 = DType("i8", np.int8)
int16 = DType("i16", np.int16)
int32 = DType("i32", np.int32)
int64 = DType("i64", np.int64)
uint8 = DType("u8", np.uint8)
uint16 = DType("u16", np.uint16)
uint32 = DType("u32", np.uint32)
uint64 = DType("u64", np.uint64)
int4x2 = DType("i4x2", np.uint8)
"""Two signed 4-bit integers in a byte, the first in the low half."""
float4_e2m1x2 = DType("e2m1x2", np.uint8, "fp4x2_e2m1")
float4_e1m2x2 = DType("e1m2x2", np.uint8, "fp4x2_e1m2")
"""Two 4-bit floats in a byte, the first in the low half."""
FOUR_BIT_PAIRS = (int4x2, float4_e2m1x2, float4_e1m2x2)
bool_ = _KNOWN[np.dtype(np.bool_)] = uint8

FLOAT_TYPES = frozenset({float, np.float64, *(known.dtype.type for known in _KNOWN.values() if known.is_float)})
hifloat8 = _HiFloat8("hif8", np.uint8, "hifloat8")
complex32 = _Complex("complex32", np.uint32, float16)
complex64 = _Complex("complex64", np.complex64, float32)
float64 = _NamedOnly("f64", np.float64)
"""The vector core has no instructions for it. It can be moved, and whole tensors can be compared and cast."""
UNSIGNED = {1: uint8, 2: uint16, 4: uint32, 8: uint64}
SIGNED = {1: int8, 2: int16, 4: int32, 8: int64}


def as_dtype(spec: Any) -> DType:
    """A `DType` from itself, a name (`bf16`, `bfloat16`, `bfloat16_t`) or a type of NumPy or torch."""
    if isinstance(spec, DType):
        return spec
    spec = numpy_type(spec) if is_torch(spec, "dtype") else spec
    if isinstance(spec, str):
        if found := _KNOWN.get(spec.lower().removesuffix("_t")):
            return found
        raise unknown_name("dtype", spec, dict.fromkeys(known.name for known in _KNOWN.values()))
    if isinstance(spec, type | np.dtype) and (found := _KNOWN.get(spec)):
        return found
    raise InputError(f"the vector core has no type {spec!r}; use float32, float16, bfloat16 or an integer type")
