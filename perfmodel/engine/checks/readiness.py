"""How late the value of each access in a vector function can be ready, judged from its dependences alone.

The vector unit starts the oldest access that is ready. A store whose value takes longer to make than an earlier
access does therefore stays behind that access, although nothing documented promises it.
"""

from __future__ import annotations

from typing import NamedTuple

from perfmodel.model.vector.trace import Trace


class Readiness(NamedTuple):
    last_load: int = -1
    """The position of the latest load that the value needs."""
    depth: int = 0
    """The instructions in the longest chain from a load to the value, that load included. A constant has none."""

    def is_after(self, other: Readiness) -> bool:
        """A value that starts from an older load has a head start, which its further instructions must use up."""
        return self.depth > other.depth + max(other.last_load - self.last_load, 0)


def readiness_of_accesses(trace: Trace) -> dict[int, Readiness]:
    """By position: that of a load's result, or of all that a store needs."""
    writes = {access.position: access.writes for access in trace.accesses}
    registers: dict[str, Readiness] = {}
    constant, found = Readiness(), {}
    for position, (instruction, _, _) in enumerate(trace.steps):
        operands = [registers.get(name, constant) for name in (*instruction.src, instruction.mask or "")]
        last_load, depth = map(max, zip(*operands, strict=True))
        if position not in writes:
            ready = Readiness(last_load, depth + 1) if depth else constant
        elif writes[position]:
            ready = found[position] = Readiness(last_load, depth)
        else:
            ready = found[position] = Readiness(position, depth + 1)
        registers.update(dict.fromkeys(instruction.dst, ready))
    return found
