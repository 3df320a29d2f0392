"""The tensors of a launch in global memory."""

from __future__ import annotations

from dataclasses import dataclass

from perfmodel.model.dtypes import Array, DType


@dataclass(eq=False)
class GlobalArray:
    """One tensor in global memory. `data` is None in a run without data."""

    name: str
    dtype: DType
    shape: tuple[int, ...]
    nbytes: int
    data: Array | None = None
    writable: bool = True
    is_output: bool = False
    """The kernel must write every byte."""
    is_workspace: bool = False
    """It may be left holding anything."""
    is_padded: bool = False
    """The runtime allocated it, and that rounds every size up to whole blocks."""
    is_uncleared: bool = False
    """For an array that is not an output: the host does not give it any contents."""
    index: int = 0
    base: int = 0
    """Its address in the model's global memory."""
    undefined_ranges: tuple[Array, Array] | None = None
    """Only for an array that outlasts the launch, and so keeps its `base`: the starts and ends of the bytes that hold
    nothing defined. The launch brings them up to date."""

    @property
    def starts_undefined(self) -> bool:
        """The host has put nothing there, so on a device it holds whatever an earlier task left."""
        return self.is_output or self.is_uncleared

    def overlaps(self, other: GlobalArray) -> bool:
        return self.base < other.base + other.nbytes and other.base < self.base + self.nbytes
