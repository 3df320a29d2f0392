"""The toolkit's element types and formats, by their names and numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from perfmodel.model.errors import InputError, unknown_name


@dataclass(frozen=True)
class TensorType:
    toolkit_name: str
    """What follows `DT_`."""
    code: int
    bits: int
    name: str
    """What users write."""
    cpp_name: str = "unknown"
    scalar_type: type | None = None
    """NumPy's type for one element, if it has one."""

    def __repr__(self) -> str:
        return self.name


TENSOR_TYPES = (
    TensorType("FLOAT", 0, 32, "f32", "float", np.float32),
    TensorType("FLOAT16", 1, 16, "f16", "half", np.float16),
    TensorType("INT8", 2, 8, "i8", "int8_t", np.int8),
    TensorType("INT32", 3, 32, "i32", "int32_t", np.int32),
    TensorType("UINT8", 4, 8, "u8", "uint8_t", np.uint8),
    TensorType("INT16", 6, 16, "i16", "int16_t", np.int16),
    TensorType("UINT16", 7, 16, "u16", "uint16_t", np.uint16),
    TensorType("UINT32", 8, 32, "u32", "uint32_t", np.uint32),
    TensorType("INT64", 9, 64, "i64", "int64_t", np.int64),
    TensorType("UINT64", 10, 64, "u64", "uint64_t", np.uint64),
    TensorType("DOUBLE", 11, 64, "f64", "double", np.float64),
    TensorType("BOOL", 12, 8, "bool", "bool", np.bool_),
    TensorType("STRING", 13, 0, "string"),
    TensorType("DUAL_SUB_INT8", 14, 8, "dual_sub_int8"),
    TensorType("DUAL_SUB_UINT8", 15, 8, "dual_sub_uint8"),
    TensorType("COMPLEX64", 16, 64, "complex64", "complex64", np.complex64),
    TensorType("COMPLEX128", 17, 128, "complex128", scalar_type=np.complex128),
    TensorType("QINT8", 18, 8, "qint8"),
    TensorType("QINT16", 19, 16, "qint16"),
    TensorType("QINT32", 20, 32, "qint32"),
    TensorType("QUINT8", 21, 8, "quint8"),
    TensorType("QUINT16", 22, 16, "quint16"),
    TensorType("RESOURCE", 23, 64, "resource"),
    TensorType("STRING_REF", 24, 0, "string_ref"),
    TensorType("DUAL", 25, 40, "dual"),
    TensorType("VARIANT", 26, 64, "variant"),
    TensorType("BF16", 27, 16, "bf16", "bfloat16_t", ml_dtypes.bfloat16),
    TensorType("UNDEFINED", 28, 0, "undefined"),
    TensorType("INT4", 29, 4, "i4", "int4b_t", ml_dtypes.int4),
    TensorType("UINT1", 30, 1, "u1", "uint1b_t"),
    TensorType("INT2", 31, 2, "i2", "int2b_t", ml_dtypes.int2),
    TensorType("UINT2", 32, 2, "u2", scalar_type=ml_dtypes.uint2),
    TensorType("COMPLEX32", 33, 32, "complex32", "complex32"),
    TensorType("HIFLOAT8", 34, 8, "hif8", "hifloat8_t"),
    TensorType("FLOAT8_E5M2", 35, 8, "e5m2", "fp8_e5m2_t", ml_dtypes.float8_e5m2),
    TensorType("FLOAT8_E4M3FN", 36, 8, "e4m3", "fp8_e4m3fn_t", ml_dtypes.float8_e4m3fn),
    TensorType("FLOAT8_E8M0", 37, 8, "e8m0", "fp8_e8m0_t", ml_dtypes.float8_e8m0fnu),
    TensorType("FLOAT6_E3M2", 38, 6, "e3m2"),
    TensorType("FLOAT6_E2M3", 39, 6, "e2m3"),
    TensorType("FLOAT4_E2M1", 40, 4, "e2m1", "fp4x2_e2m1_t", ml_dtypes.float4_e2m1fn),
    TensorType("FLOAT4_E1M2", 41, 4, "e1m2", "fp4x2_e1m2_t"),
    TensorType("HIFLOAT4", 42, 4, "hif4"),
)
TYPE_WITH_CODE = {each.code: each for each in TENSOR_TYPES}
UNDEFINED = TYPE_WITH_CODE[28]

FORMATS = """
    NCHW NHWC ND NC1HWC0 FRACTAL_Z NC1C0HWPAD NHWC1C0 FSR_NCHW FRACTAL_DECONV C1HWNC0 FRACTAL_DECONV_TRANSPOSE
    FRACTAL_DECONV_SP_STRIDE_TRANS NC1HWC0_C04 FRACTAL_Z_C04 CHWN FRACTAL_DECONV_SP_STRIDE8_TRANS HWCN NC1KHKWHWC0
    BN_WEIGHT FILTER_HWCK HASHTABLE_LOOKUP_LOOKUPS HASHTABLE_LOOKUP_KEYS HASHTABLE_LOOKUP_VALUE HASHTABLE_LOOKUP_OUTPUT
    HASHTABLE_LOOKUP_HITS C1HWNCoC0 MD NDHWC FRACTAL_ZZ FRACTAL_NZ NCDHW DHWCN NDC1HWC0 FRACTAL_Z_3D CN NC DHWNC
    FRACTAL_Z_3D_TRANSPOSE FRACTAL_ZN_LSTM FRACTAL_Z_G RESERVED ALL NULL ND_RNN_BIAS FRACTAL_ZN_RNN NYUV NYUV_A NCL
    FRACTAL_Z_WINO C1HWC0 FRACTAL_NZ_C0_16 FRACTAL_NZ_C0_32 FRACTAL_NZ_C0_2 FRACTAL_NZ_C0_4 FRACTAL_NZ_C0_8
""".split()  # noqa: SIM905
"""A format's number is its position here."""

_SPELLINGS: dict[Any, TensorType] = {
    spelling: each
    for each in TENSOR_TYPES
    for spelling in (
        each.name,
        each.toolkit_name.lower(),
        f"dt_{each.toolkit_name.lower()}",
        each.cpp_name.removesuffix("_t"),
        *([np.dtype(each.scalar_type), np.dtype(each.scalar_type).name] if each.scalar_type else []),
    )
    if spelling != "unknown"
}
_SPELLINGS |= {"fp32": _SPELLINGS["f32"], "fp16": _SPELLINGS["f16"], "fp64": _SPELLINGS["f64"]}


def tensor_type(spelling: Any) -> TensorType:
    """From itself, a NumPy type or any usual name: `bf16`, `bfloat16`, `bfloat16_t` or `DT_BF16`."""
    if isinstance(spelling, TensorType):
        return spelling
    if isinstance(spelling, str):
        if found := _SPELLINGS.get(spelling.strip().lower().removesuffix("_t")):
            return found
        raise unknown_name("type", spelling, [each.name for each in TENSOR_TYPES if each.cpp_name != "unknown"])
    if found := _SPELLINGS.get(np.dtype(spelling).newbyteorder("=")):
        return found
    raise InputError(f"a tensor cannot have the type {np.dtype(spelling)}")


def tensor_format(spelling: str) -> str:
    """The toolkit's own spelling of a format."""
    by_upper_case = {name.upper(): name for name in FORMATS} | {"NZ": "FRACTAL_NZ"}
    if found := by_upper_case.get(spelling.strip().upper().removeprefix("FORMAT_")):
        return found
    raise unknown_name("format", spelling, FORMATS)
