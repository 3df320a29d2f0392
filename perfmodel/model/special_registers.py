"""The registers through which vector calls hand a result to later calls, or to the scalar unit.

The model keeps each in a block behind UB, so that its value, its undefined bytes and its order are followed like those
of any other bytes.
"""

from enum import Enum

from perfmodel.model.vector.ir import BLOCK_BYTES

OVERREAD_BYTES = 512
"""How far a register load may run past the end of UB."""


class SpecialRegister(Enum):
    AR = "clear_spr"
    MERGED_BYTES = "mrg_sort with if_exhausted_suspension"
    F16_SUM = "reduce_sum by count, on f16"
    F32_SUM = "reduce_sum by count, on f32"
    COMPARISON = "compare without a dst, or set_cmp_mask"
    """The value of each names the call that sets it."""

    def address(self, ub_bytes: int) -> int:
        return ub_bytes + 2 * OVERREAD_BYTES + list(SpecialRegister).index(self) * BLOCK_BYTES


BYTES_BEHIND_UB = 4 * OVERREAD_BYTES
"""They hold the special registers, with room before and behind for accesses of whole vector registers."""
