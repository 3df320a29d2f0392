"""The registers of a core that change what later calls do."""

from __future__ import annotations

from typing import Any

from perfmodel.model.dtypes import DType

GLOBAL_SATURATION, CAST_WRAPS, INTEGERS_SATURATE, FP8_KEEPS_NAN, FLOATS_OVERFLOW = 60, 59, 53, 50, 48
"""Bits of the control register."""

CopyLoops = tuple[tuple[int, int, int], ...]
"""The outer and the inner loop of loop mode: trips, and the bytes that dst and src advance by."""


class Modes:
    def __init__(self, *, saturate: bool) -> None:
        self.control = 0 if saturate else 1 << FLOATS_OVERFLOW
        self.deq_scale: Any = None
        self.pad_value: tuple[DType | None, Any] | None = None
        self.copy_loops: dict[int, CopyLoops] = {}
        self.reset()

    def reset(self) -> None:
        """What making a `TPipe` restores."""
        self.control = self.control & 1 << FLOATS_OVERFLOW | 1 << GLOBAL_SATURATION
        self.vector_mask = (1 << 128) - 1
        self.counter_mode_site: str | None = None
        self.atomic: tuple[str, str] | None = None
