"""Checks the operands of a tensor-level call against what the device accepts."""

from __future__ import annotations

from functools import lru_cache

from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.functions import RunTime
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.engine.record.core import Core
from perfmodel.model.device import Device
from perfmodel.model.dtypes import DType

FORMS = {"level0": "Level 0", "level2": "Level 2", "tile": "tiles"}


def check_types(core: Core, name: str, form: str, *tensors: LocalTensor) -> None:
    """The first tensor is the result, and the others are the sources whose types the device file lists."""
    dtypes = []
    for tensor in tensors:
        if type(tensor) is not LocalTensor:
            check_local(name, tensor)
        dtypes.append(tensor.dtype)
    if refusal := _refusal(core.setup.device, name, form, *dtypes):
        raise unsupported(refusal)


def check_local(name: str, *tensors: object) -> None:
    for tensor in tensors:
        if not isinstance(tensor, LocalTensor):
            raise TypeError(f"{name} takes LocalTensors, not {type(tensor).__name__}")


def as_scalar(name: str, value: object) -> RunTime:
    """Marks a scalar operand as data, so that all its values share one trace."""
    if isinstance(value, Pointer):
        raise unsupported(f"{name} cannot take its scalar from a tensor; pass tensor.get_value(0)")
    return RunTime(value)


def scalar_operand(name: str, value: object, dtype: DType) -> RunTime | LocalTensor:
    """Like `as_scalar`, for the calls that can also take the first element of a tensor, at any element address."""
    if not isinstance(value, LocalTensor):
        return as_scalar(name, value)
    if value.dtype is not dtype:
        raise unsupported(f"{name} on {dtype} cannot take its scalar from a tensor of {value.dtype}")
    value.check_span(name, dtype.size, aligned=False)
    return value


def scalar_position(name: str, src0: object, src1: object, scalar_tensor_index: int) -> int:
    """Which of two sources is the scalar: the one that is a number, or of two tensors, the one with this index."""
    if scalar_tensor_index not in (0, 1):
        raise unsupported(f"the scalar_tensor_index of {name} is 0 or 1, not {scalar_tensor_index}")
    if not isinstance(src1, LocalTensor):
        return 1
    return scalar_tensor_index if isinstance(src0, LocalTensor) else 0


def accepted_types(device: Device, name: str, form: str) -> list[str]:
    """Mixed types are written `source>result`."""
    return device.calls.get(name, {}).get(form, "").split()


@lru_cache(maxsize=1024)
def _refusal(device: Device, name: str, form: str, result: DType, *sources: DType) -> str:
    accepted = accepted_types(device, name, form)
    if not accepted:
        others = [label for other, label in FORMS.items() if accepted_types(device, name, other)]
        what = f"has no {FORMS[form]} form, only {' and '.join(others)}," if others else "does not exist"
        return f"{name} {what} on device {device.name}"
    names = sorted({source.name for source in sources} or {result.name})
    signature = result.name if names == [result.name] else f"{' and '.join(names)}>{result.name}"
    if signature in accepted:
        return ""
    from_source = [entry for entry in accepted if entry.startswith(f"{names[0]}>")] if name == "cast" else ()
    return f"{name} ({FORMS[form]}) on {device.name} takes {', '.join(from_source or accepted)}, not {signature}"
