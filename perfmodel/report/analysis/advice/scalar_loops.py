"""Loops that keep the scalar unit busy: over the elements of a tensor, or with a division in each trip."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations

from perfmodel.engine.record.ub_allocation import whole_blocks
from perfmodel.model.pipes import MTE2, MTE3, S, V
from perfmodel.model.program import Call, Command, Copy, Program, ScalarAccess, SetFlag, WaitFlag
from perfmodel.model.scalar_work import ScalarCount
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES, Instruction, Step
from perfmodel.model.vector.repeats import BARRIER, RepeatInstruction, RepeatOperand
from perfmodel.model.vector.trace import Binding
from perfmodel.report.analysis.advice.advised_run import Advice, AdvisedRun
from perfmodel.report.analysis.advice.drafts import Draft, stretches
from perfmodel.report.analysis.advice.loops import new_binding, streamed_trips
from perfmodel.report.analysis.advice.ub_room import buffers_in, free_ub
from perfmodel.report.analysis.phrases import size_text

_LEAST_TRIPS = 16
_MOST_OPERATIONS = 32
_ADDED = -2
"""An event id that no real flag has."""


@dataclass
class _Walk:
    """Accesses to one element after another. `origin` is the index of the first."""

    origin: int
    access: ScalarAccess
    start: int
    end: int
    elements: int


def vectorised_loops(run: AdvisedRun) -> Iterator[Advice]:
    sites = [access.site for access in run.last_commands if type(access) is ScalarAccess]
    if not sites or not run.could_pay(run.scalar_time_on_path) or not run.could_gain("hbm", "l2", "vector"):
        return
    changed = {
        program: _vectorised(program, free_ub(program, run.timeline.device)) for program in run.timeline.programs
    }
    if not (loops := changed[run.last_program][1]):
        return
    walks = [walk for own in loops for walk in own]
    change = (
        f"the scalar unit goes through {max(walk.elements for walk in walks):,} elements one by one. "
        "If no element's result depends on that of another, use vector calls on all of them"
    )
    if extra := max(map(_staged_bytes, loops)):
        change += f", and data_copy_pad for those in GM, for {size_text(extra)} more UB"
    cycles = run.cycles_of([program for program, _ in changed.values()])
    yield run.advice("scalar_loop", change, cycles, (walk.access.site for walk in walks))


def _staged_bytes(walks: Sequence[_Walk]) -> int:
    return sum(whole_blocks(walk.end - walk.start) for walk in walks if walk.access.array is not None)


def _is_plain_access(command: Command) -> bool:
    return type(command) is ScalarAccess and not (command.atomic or command.is_poll or command.bypasses_cache)


def _walks_in(draft: Draft, stretch: range) -> list[_Walk]:
    """Empty unless the accesses are those of one loop, in which no trip loads what another stores."""
    accesses = {at: c for at in stretch if type(c := draft.recorded.commands[at]) is ScalarAccess}
    in_gm = [at for at, access in accesses.items() if access.array is not None]
    offsets = dict(zip(in_gm, draft.offsets(in_gm)[0].tolist(), strict=True))
    walks: list[_Walk] = []
    by_end: dict[tuple[object, ...], list[_Walk]] = defaultdict(list)
    for index, access in accesses.items():
        start, kind = offsets.get(index, access.address), (access.site, access.array, access.writes)
        if not by_end[kind, start]:
            walks.append(_Walk(index, access, start, start, 0))
            by_end[kind, start].append(walks[-1])
        walk = by_end[kind, start].pop()
        walk.end, walk.elements = start + access.size, walk.elements + min(access.repeats, access.size)
        by_end[kind, walk.end].append(walk)
    trips = max(walk.elements for walk in walks)
    looped = [walk for walk in walks if walk.elements == trips]
    if trips < _LEAST_TRIPS or sum(walk.access.repeats for walk in walks if walk.elements < trips) > trips / 4:
        return []
    if any(1 < walk.elements < trips for walk in walks) or len(looped) > _MOST_OPERATIONS:
        return []
    for stored, other in permutations(looped, 2):
        is_same_memory = stored.access.writes and stored.access.array == other.access.array
        if is_same_memory and stored.start != other.start and stored.start < other.end and other.start < stored.end:
            return []
    return looped


def _vectorised(program: Program, room: int) -> tuple[Program, list[list[_Walk]]]:
    draft, commands, work, binding_for = Draft(program), program.commands, program.scalar_work, cache(_binding)
    counts = work.before([command.site for command in commands]) if work else None
    found = ((stretch, _walks_in(draft, stretch)) for stretch in stretches(commands, _is_plain_access, 1))
    loops = {stretch: walks for stretch, walks in found if walks and _staged_bytes(walks) <= room}
    gone = {index for stretch in loops for index in stretch}
    reads_on = any(type(c) is ScalarAccess and at not in gone for at, c in enumerate(commands))
    flags = {at: c for at, c in enumerate(commands) if isinstance(c, SetFlag | WaitFlag) and S in c.flag[:2]}
    # The kernel's flags to and from the scalar unit become the vector pipe's, unless other accesses still need them.
    for index, flag in flags.items() if loops and not reads_on else ():
        source, target = (V if pipe == S else pipe for pipe in flag.flag[:2])
        moved = _flag(source, target, flag.site, _ADDED - 1 - flag.event)[type(flag) is WaitFlag]
        draft.put(index, *[(moved, index)] * (V not in flag.flag[:2]))
    for stretch, walks in loops.items():
        operations = 1
        if counts is not None:
            own = counts[stretch.start : stretch.stop + 1, [ScalarCount.FLOAT_OPERATIONS, ScalarCount.FLOAT_DIVISIONS]]
            operations = min(max(round(own.sum() / walks[0].elements), 1), _MOST_OPERATIONS)
        places, top = [], program.ub_bytes
        for walk in walks:
            places.append((walk.start if walk.access.array is None else top, walk.end - walk.start, walk.access.writes))
            top += _staged_bytes([walk])
        call = Call(V, walks[0].access.site, "vector calls", binding_for(tuple(places), operations))
        is_ordered = bool(flags) and not reads_on
        draft.drop(stretch)
        draft.put(stretch.start, *_around(call, walks, program, is_ordered=is_ordered))
    # A compiled loop's accesses are logged together, and part of its own work only with the next command.
    return draft.program(without_work=[*gone, *(stretch.stop for stretch in loops)]), list(loops.values())


def _flag(source: int, target: int, site: str, event: int = _ADDED) -> tuple[Command, Command]:
    return SetFlag(source, site, "set_flag", target, event), WaitFlag(target, site, "wait_flag", source, event)


def _around(call: Call, walks: Sequence[_Walk], program: Program, *, is_ordered: bool) -> list[tuple[Command, int]]:
    """The call with its copies, and with the flags that neither a queue nor the kernel (`is_ordered`) provides."""
    copies: dict[bool, list[tuple[Command, int]]] = {False: [], True: []}
    by_hand: set[int] = set()
    for walk, address in zip(walks, call.binding.addresses, strict=True):
        (array, writes), size = (walk.access.array, walk.access.writes), walk.end - walk.start
        pipe = MTE3 if writes else MTE2
        if array is not None:
            copy = Copy(pipe, walk.access.site, "data_copy_pad", writes, array, address, 1, size, size, size)
            copies[writes].append((copy, walk.origin))
        has_queue = any(buffer.queue for buffer in buffers_in(program, [(address, address + 1)]))
        by_hand.update([pipe] * (array is not None or not (has_queue or is_ordered)))

    def flags(source: int, target: int) -> list[tuple[Command, int]]:
        return [(each, walks[0].origin) for each in _flag(source, target, call.site) if by_hand & {source, target}]

    commands = [*copies[False], *flags(MTE2, V), *flags(MTE3, V), (call, walks[0].origin), *flags(V, MTE2)]
    commands += [*flags(V, MTE3), *copies[True]]
    if not any(walk.access.writes for walk in walks):  # The loop reduces, so the scalar unit needs the result.
        commands += [(each, walks[0].origin) for each in _flag(V, S, call.site)]
    return commands


def _binding(places: Sequence[tuple[int, int, bool]], operations: int) -> Binding:
    """Loads, a chain of additions and stores. Each place is an address, a length and whether it is written."""
    trips, blocks = -(-max(length for _, length, _ in places) // REGISTER_BYTES), REGISTER_BYTES // BLOCK_BYTES
    loads, stores = ([at for at, place in enumerate(places) if place[2] == writes] for writes in (False, True))
    loaded, result = tuple(f"v{at}" for at in loads), ("v.result",)
    code = [Instruction("update_mask", "PLT", "u32", ("p0",))]
    code += [Instruction("load", "VLDS", "f32", (f"v{at}",), mode="norm", pointer=at) for at in loads]
    first = Instruction("add", "VADD", "f32", result, loaded if stores else loaded + result, "p0")
    code += [first, *[first._replace(src=result)] * (operations - 1)]
    code += [Instruction("store", "VSTS", "f32", (), result, "p0", mode="norm", pointer=at) for at in stores]
    lengths = {(at, writes): length for at, (_, length, writes) in enumerate(places)}
    body = [streamed_trips(list(map(Step, code)), trips)]
    binding = new_binding("vector calls", body, [address for address, _, _ in places], lengths)
    operands = [RepeatOperand(at, blocks, 1, blocks) for at in (*loads[:2], *stores[:1])]
    each = RepeatInstruction("add", False, trips, operands[-1], tuple(operands[: len(loads[:2])]))
    binding.trace.by_repeats = [each, *[BARRIER, each] * (operations - 1)]
    return binding


def counters_for_divisions(run: AdvisedRun) -> Iterator[Advice]:
    """Each division that is made again and again becomes a branch. Counting costs what the remainder did."""
    work = run.last_program.scalar_work
    if not work or not run.could_pay(run.scalar_time_on_path):
        return
    by_line = dict(zip(work.lines, work.counts_by_line[:, ScalarCount.DIVISIONS].tolist(), strict=True))
    cost = run.timeline.device.scalar.division_cycles
    lines = [line for line, count in by_line.items() if line and count >= _LEAST_TRIPS]
    lines = [line for line in lines if run.is_worth_naming(min(by_line[line] * cost, run.time_on_path([line])))]
    if not run.could_pay(run.time_on_path(lines)):
        return
    change = (
        "the scalar unit divides integers in every trip of a loop. If it divides the loop's counter, "
        "keep the quotient and the remainder in counters of their own; or make the divisor a constant"
    )
    programs = [_without_divisions(program, lines) for program in run.timeline.programs]
    yield run.advice("scalar_loop", change, run.cycles_of(programs), lines)


def _without_divisions(program: Program, lines: Sequence[str]) -> Program:
    if not (work := program.scalar_work):
        return program
    by_line, counts = work.counts_by_line[:, ScalarCount.DIVISIONS], work.counts.copy()
    share = by_line[[line in lines for line in work.lines]].sum() / max(by_line.sum(), 1)
    removed = counts[:, ScalarCount.DIVISIONS] * share
    counts[:, ScalarCount.DIVISIONS] -= removed
    counts[:, ScalarCount.BRANCHES] += removed
    return replace(program, scalar_work=replace(work, counts=counts))
