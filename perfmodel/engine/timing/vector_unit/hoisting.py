"""What the vendor's compiler moves out of a loop: masks and arithmetic that are the same in every trip."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

from perfmodel.model.vector.ir import Body, Instruction, Step


def hoist_invariants(trips: Sequence[Body]) -> tuple[list[Step], Sequence[Body]]:
    """The steps to run once before an innermost loop, and its trips without them."""
    first = _steps(trips[0]) if len(trips) > 1 else []
    # Only the first trip has the steps that stand for reading a register that was never written.
    if declared := [step for step in first if step.instruction.name == "unwritten"]:
        first = [step for step in first if step.instruction.name != "unwritten"]
        trips = [first, *trips[1:]]
    instructions = instructions_of(first)
    if not _invariant_positions(instructions, frozenset()):
        return declared, trips
    steps = list(map(_steps, trips))
    if any(instructions_of(trip) != instructions for trip in steps):
        return declared, trips
    varying = {at for at, step in enumerate(first) if any(trip[at].values != step.values for trip in steps)}
    hoisted = _invariant_positions(instructions, frozenset(varying))
    kept, names = _without_repeats([first[at] for at in hoisted])
    remaining = [[step for at, step in enumerate(trip) if at not in hoisted] for trip in steps]
    if names:
        code = [renamed(step.instruction, names) for step in remaining[0]]
        remaining = [[Step(new, *step[1:]) for new, step in zip(code, trip, strict=True)] for trip in remaining]
    return [*declared, *kept], remaining


def _without_repeats(invariants: Sequence[Step]) -> tuple[list[Step], dict[str, str]]:
    """Equal invariants are worked out once, which saves registers. Also gives the register that stands for each."""
    kept: dict[tuple[Instruction, tuple[int, ...]], Step] = {}
    names: dict[str, str] = {}
    for instruction, values, site in invariants:
        step = Step(renamed(instruction, names), values, site)
        earlier = kept.setdefault((step.instruction._replace(dst=()), values), step)
        if earlier is not step:
            names.update(zip(instruction.dst, earlier.instruction.dst, strict=True))
    return list(kept.values()), names


def renamed(instruction: Instruction, names: Mapping[str, str]) -> Instruction:
    return instruction._replace(
        dst=tuple(names.get(name, name) for name in instruction.dst),
        src=tuple(names.get(name, name) for name in instruction.src),
        mask=instruction.mask and names.get(instruction.mask, instruction.mask),
    )


def _steps(trip: Body) -> list[Step]:
    """A trip's steps, or none if it holds a loop."""
    steps = [node for node in trip if isinstance(node, Step)]
    return steps if len(steps) == len(trip) else []


def instructions_of(trip: Sequence[Step]) -> tuple[Instruction, ...]:
    return tuple([step.instruction for step in trip])


@lru_cache(maxsize=256)
def _invariant_positions(trip: tuple[Instruction, ...], varying: frozenset[int]) -> tuple[int, ...]:
    writers = Counter(name for instruction in trip for name in instruction.dst)
    read: set[str] = set()
    positions = []
    for at, instruction in enumerate(trip):
        sources = (*instruction.src, instruction.mask or "")
        read.update(sources)
        # PLT, which is update_mask, lowers its counter, so it must stay in the loop even while its mask is the same.
        if instruction.pointer is not None or instruction.opcode in ("", "PLT", "MEMBAR") or at in varying:
            continue
        sole_writer = all(writers[name] == 1 and name not in read for name in instruction.dst)
        if sole_writer and not any(writers[name] for name in sources):
            positions.append(at)
            writers.subtract(instruction.dst)
    return tuple(positions)
