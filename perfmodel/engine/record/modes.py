"""The registers of a core that change what later calls do."""

from __future__ import annotations

from typing import Any

from perfmodel.model.dtypes import DType, float16
from perfmodel.model.errors import Finding
from perfmodel.model.special_registers import SpecialRegister

GLOBAL_SATURATION, CAST_WRAPS, INTEGERS_SATURATE, FP8_KEEPS_NAN, FLOATS_OVERFLOW = 60, 59, 53, 50, 48
"""The bits of the control register that choose how overflow is treated."""
FULL_MASK = (1 << 128) - 1
ATOMIC_TYPES = ("f32", "f16", "i16", "i32", "i8", "bf16")
"""In the order of their codes, from 1, in bits 6 to 8 of the control register."""
ATOMIC_OPERATIONS = ("add", "max", "min")
"""In the order of their codes, from 0, in bits 9 and 10."""

CopyLoops = tuple[tuple[int, int, int], ...]
"""The outer and the inner loop of loop mode: trips, and the bytes that dst and src advance by."""


class Modes:
    def __init__(self, *, saturate: bool) -> None:
        self.control = self._found_overflow = 0 if saturate else 1 << FLOATS_OVERFLOW
        """The control register, without the bits for atomics and counter mode, which have attributes of their own."""
        self.pad_value: tuple[DType | None, Any] | None = None
        """Without a type, the value takes that of the copy that uses it."""
        self.nd_cache_is_empty = False
        """`nd_dma_dci` was called after the last N-dimensional load."""
        self.set_registers: set[SpecialRegister] = set()
        """Those that were found to have been set when the kernel first read them."""
        self.bypasses_data_cache = False
        """A compiled kernel is inside `ReadGmByPassDCache` or `WriteGmByPassDCache`."""
        self._first_overflow: int | None = None
        self._overflow_site: str | None = None
        self.reset()
        # The scale is a variable of the vendor's library, which is undefined until the first real reset.
        self.deq_scale: Any = None
        self.deq_parameters: Any = None
        """For `cast_deq` from i16: a word with a scale, an offset and a sign mode, or a tensor of such words."""

    def reset(self) -> None:
        """Restores all but the pad value and control bit 48, as making or resetting a `TPipe` does."""
        self.control = self.control & 1 << FLOATS_OVERFLOW | 1 << GLOBAL_SATURATION
        self.reset_mask()
        self.atomic_operation = ATOMIC_OPERATIONS[0]
        self.atomic_type: str | None = None
        self.copy_loops: dict[int, CopyLoops] = {}
        self.deq_scale = float16(1)

    def reset_mask(self) -> None:
        self.vector_mask = FULL_MASK
        self.counter_mode_site: str | None = None

    @property
    def atomic(self) -> tuple[str, str] | None:
        """The operation and the type with which copies to GM combine, or None if they overwrite."""
        return None if self.atomic_type is None else (self.atomic_operation, self.atomic_type)

    def note_overflow_write(self, site: str | None) -> None:
        """Records that control bit 48 was just written at `site`, or with None, reset to the vendor's default."""
        value = self.control & 1 << FLOATS_OVERFLOW
        if self._first_overflow is None:
            self._first_overflow = value
        # The bit's value at the start is an assumption. So a kernel that undoes its first write counts as having
        # restored the bit, even if it takes the other value to be the default.
        is_change = value == self._first_overflow != self._found_overflow
        self._overflow_site = site if is_change else None

    def leftovers(self) -> list[Finding]:
        """Warnings of what the kernel leaves changed and the next kernel does not reset."""
        if self._overflow_site is None:
            return []
        message = (
            f"the kernel ends with control bit {FLOATS_OVERFLOW} changed to {self.control >> FLOATS_OVERFLOW & 1}. "
            "No TPipe resets that bit, so it changes how f16 overflows in later kernels on this core; "
            "save it with get_ctrl_spr first, and put it back at the end"
        )
        return [Finding("leftover_state", message, (self._overflow_site,), "warning")]
