"""Buffers in the top of UB, which the vendor's compiler reserves unless its options say otherwise.

Nothing stops a kernel from using those bytes, and the vendor's own samples do. It goes wrong only if their rightful
user, a call of the vendor's library or a vector function that spills registers, writes there too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from perfmodel.engine.checks.order import possible_footprint
from perfmodel.model.device.chip import Chip
from perfmodel.model.errors import Finding
from perfmodel.model.intervals import Span
from perfmodel.model.program import Buffer, Call, Command, describe_address
from perfmodel.model.vector.ir import BLOCK_BYTES

_KIND = "reserved_ub"
_LIBRARY_OPTION, _STACK_OPTION = "--cce-disable-asc-reserved-ubuf", "--cce-disable-vf-stack-reserved-ubuf"


class ReservedUb(NamedTuple):
    """The bytes of the library's scratch space and of the vector functions' stack. An option empties either."""

    library: Span
    stack: Span

    @classmethod
    def of(cls, chip: Chip, *, library: bool, stack: bool) -> ReservedUb:
        stack_start = chip.ub_total_bytes - chip.ub_stack_bytes * stack
        return cls((stack_start - chip.ub_library_bytes * library, stack_start), (stack_start, chip.ub_total_bytes))

    @property
    def start(self) -> int:
        return self.library[0]


def reserved_ub_findings(
    reserved: ReservedUb,
    chip: Chip,
    buffers: Sequence[Buffer],
    commands: Sequence[Command],
    scratch_users: Mapping[str, str],
    spills: Callable[[Call], bool],
) -> Iterator[Finding]:
    """`scratch_users` names, by line, the calls that use the library's scratch space."""
    over = [buffer for buffer in buffers if buffer.end > reserved.start]
    if not over and reserved.start == chip.ub_bytes:
        return
    distinct = list(dict.fromkeys(commands))
    spilling = {call.site: call.name for call in distinct if type(call) is Call and spills(call)}
    # Every call that we have keeps only a mask there, in the first block.
    scratch = (reserved.start, min(reserved.start + BLOCK_BYTES, reserved.library[1]))
    uses = [
        (scratch, chip.ub_library_bytes, scratch_users, "keeps its mask in reserved UB", _LIBRARY_OPTION),
        (reserved.stack, chip.ub_stack_bytes, spilling, "spills registers to reserved UB", _STACK_OPTION),
    ]
    faults = []
    for (start, end), usual_size, users, action, option in uses:
        victim = first_to_write(distinct, start, end) if users else None
        for site, name in users.items():
            if start == end and usual_size:
                faults.append(Finding(_KIND, f"{name} {action}, which {option} takes away", (site,)))
            elif victim:
                command, address = victim
                message = (
                    f"{name} {action}, from byte {start:,}, and so overwrites {describe_address(buffers, address)}, "
                    f"which {command.name} uses; keep the buffers within {reserved.start / 1024:g} KiB"
                )
                faults.append(Finding(_KIND, message, tuple(dict.fromkeys((site, command.site)))))
    yield from faults
    if over and not faults:
        message = (
            f"the buffers need {max(buffer.end for buffer in over) / 1024:.6g} KiB of UB, and the compiler reserves "
            f"all above {reserved.start / 1024:g} KiB. No call here uses that part; to claim it, compile with "
            + " and ".join(option for (start, end), *_, option in uses if start < end)
        )
        yield Finding(_KIND, message, tuple(dict.fromkeys(buffer.site for buffer in over)), "warning")


def overrun_stack(chip: Chip, commands: Sequence[Command], taken_at: str) -> Iterator[Finding]:
    """For a kernel whose stack buffer, taken at that line, may run on into the library's scratch space."""
    scratch = chip.ub_bytes, chip.ub_bytes + chip.ub_library_bytes
    if writer := first_to_write(list(dict.fromkeys(commands)), *scratch):
        message = (
            f"{writer[0].name} writes past the end of the stack buffer, into the {chip.ub_library_bytes:,} B that are "
            "reserved for the vendor's library, where other calls may overwrite it; leave more UB behind the buffers"
        )
        yield Finding(_KIND, message, tuple(dict.fromkeys((writer[0].site, taken_at))), "warning")


def first_to_write(commands: Sequence[Command], start: int, end: int) -> tuple[Command, int] | None:
    """The first command that writes any of these bytes, and the first such byte."""
    for command in commands:
        for low, high in possible_footprint(command)[1]:
            if max(low, start) < min(high, end):
                return command, max(low, start)
    return None
