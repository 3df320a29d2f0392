"""Loops whose trips each make a short copy or a short call, where one longer one would do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations, groupby

import numpy as np

from perfmodel.model.pipes import V
from perfmodel.model.program import Barrier, Call, Command, Copy, Program, operand_count
from perfmodel.model.vector.ir import BLOCK_BYTES
from perfmodel.report.analysis.advice.advised_run import Advice, AdvisedRun
from perfmodel.report.analysis.advice.drafts import Draft, stretches
from perfmodel.report.analysis.advice.loops import is_by_count, lengthened, lengths_of
from perfmodel.report.analysis.phrases import joined, size_text

TINY_BYTES = 4096
MOST_BURSTS = 4095
_LEAST_TRIPS = 4

Merge = tuple[Command, int]
"""The first of the commands that became one, and how many they were."""


def tiny_copies_matter(run: AdvisedRun) -> bool:
    """Whether they take much of the critical path, or the scalar unit that issues them does."""
    if not run.could_gain("vector") and not run.could_pay(run.scalar_time_on_path):
        return False
    sizes = ((c.site, c.bursts * c.burst_bytes) for c in run.last_commands if type(c) is Copy)
    sites = [site for site, size in sizes if size <= TINY_BYTES]
    # Memory serves whole lines, so fewer copies can also leave it less to do.
    is_wasteful = run.usage.l2_bytes > 1.1 * (run.usage.loaded_bytes + run.usage.stored_bytes)
    can_gain = is_wasteful or run.could_gain("hbm", "l2")
    return bool(sites) and can_gain and run.could_pay(run.time_on_path(sites) + run.scalar_time_on_path)


def merged_copy(copy: Copy, count: int, gm_step: int, ub_step: int) -> Copy | None:
    """One copy for `count` like this one, each so many bytes after the last. None if no single copy can do that."""
    size = copy.burst_bytes
    if copy.nd or copy.is_poll or ub_step % BLOCK_BYTES:
        return None
    if count == 1:
        return copy
    if gm_step == ub_step == size == copy.ub_width and (copy.bursts == 1 or count * size <= copy.gm_pitch):
        wider = copy._replace(burst_bytes=count * size)
        return wider._replace(gm_pitch=count * size, ub_pitch=count * size) if copy.bursts == 1 else wider
    if copy.bursts * count > MOST_BURSTS:
        return None
    if copy.bursts == 1 and gm_step >= size and ub_step >= copy.ub_width:
        return copy._replace(bursts=count, gm_pitch=gm_step, ub_pitch=ub_step)
    is_continued = (gm_step, ub_step) == (copy.bursts * copy.gm_pitch, copy.bursts * copy.ub_pitch)
    return copy._replace(bursts=copy.bursts * count) if is_continued else None


def merged_copies(run: AdvisedRun) -> Iterator[Advice]:
    if not tiny_copies_matter(run):
        return
    changed = {program: _with_merged_copies(program) for program in run.timeline.programs}
    if merges := changed[run.last_program][1]:
        first, count = max(merges, key=lambda merge: (run.time_on_path([merge[0].site]), merge[1]))
        assert type(first) is Copy
        change = (
            f"a loop makes {count:,} copies of {size_text(first.bursts * first.burst_bytes)} at even steps. "
            "Make them one data_copy_pad, with its block_count and strides"
        )
        cycles = run.cycles_of([program for program, _ in changed.values()])
        yield run.advice("tiny_copies", change, cycles, (copy.site for copy, _ in merges))


def _with_merged_copies(program: Program) -> tuple[Program, list[Merge]]:
    draft, commands, merges = Draft(program), program.commands, list[Merge]()
    for stretch in stretches(commands, lambda command: type(command) is Copy, _LEAST_TRIPS):
        alike: dict[Copy, list[tuple[int, Copy]]] = defaultdict(list)
        for index in stretch:
            if type(copy := commands[index]) is Copy and copy.bursts * copy.burst_bytes <= TINY_BYTES:
                alike[copy._replace(address=0)].append((index, copy))
        for own in alike.values():
            indices, addresses = [index for index, _ in own], [copy.address for _, copy in own]
            steps = np.diff(np.vstack([addresses, draft.offsets(indices)]).astype(np.int64)).T.tolist()
            place = taken = 0
            for (ub_step, gm_step, *others), same in groupby(steps):
                start, place = max(place, taken), place + len(list(same))
                count, first = place + 1 - start, own[start][1]
                is_even = count >= _LEAST_TRIPS and set(others) <= {gm_step}
                if is_even and (one := merged_copy(first, count, gm_step, ub_step)):
                    draft.drop(indices[start : (taken := place + 1)])
                    draft.put(indices[start], (one, indices[start]))
                    merges.append((first, count))
    return draft.program(), merges


def merged_calls(run: AdvisedRun) -> Iterator[Advice]:
    if not run.could_gain("hbm", "l2", "copy"):
        return
    sites = [call.site for call in run.last_commands if type(call) is Call]
    is_in_loop = len(sites) >= len(set(sites)) + _LEAST_TRIPS - 1
    if not is_in_loop or not run.could_pay(run.time_on_path(sites)):
        return
    if not (merges := _with_merged_calls(run.last_program)[1]):
        return
    names, count = dict.fromkeys(call.name for call, _ in merges), max(count for _, count in merges)
    change = (
        f"a loop calls {joined(names)} {count:,} times on pieces that lie end to end. "
        f"Call {'each' if len(names) > 1 else 'it'} once, with the count of all the pieces"
    )
    cycles = run.cycles_of([_with_merged_calls(program)[0] for program in run.timeline.programs])
    yield run.advice("slow_form", change, cycles, (call.site for call, _ in merges))


def _with_merged_calls(program: Program) -> tuple[Program, list[Merge]]:
    draft, commands, merges, longer = Draft(program), program.commands, list[Merge](), cache(lengthened)
    are_end_to_end = cache(_are_end_to_end)
    for stretch in stretches(commands, lambda c: c.pipe == V and type(c) in (Call, Barrier), _LEAST_TRIPS):
        by_site: dict[str, dict[int, Call]] = defaultdict(dict)
        for index in stretch:
            if type(call := commands[index]) is Call:
                by_site[call.site][index] = call
        looped = [calls for calls in by_site.values() if len(calls) > 1]
        if len(counts := set(map(len, looped))) != 1 or (count := counts.pop()) < _LEAST_TRIPS:
            continue
        second_trip, end = list(looped[0])[1], max(max(calls) for calls in looped) + 1
        is_whole = all(not second_trip <= min(calls) < end for calls in by_site.values())
        if not is_whole or not are_end_to_end(tuple(tuple(calls.values()) for calls in looped)):
            continue
        if all(_have_equal_scalars(draft, list(calls)) for calls in looped):
            draft.drop(range(second_trip, end))
            for index, call in (next(iter(calls.items())) for calls in looped):
                draft.put(index, (longer(call, count), index))
                merges.append((call, count))
    return draft.program(), merges


def _are_end_to_end(lines: Sequence[Sequence[Call]]) -> bool:
    """Whether every operand of each line's calls walks straight on, and no trip depends on another."""
    walks: set[tuple[int, int]] = set()
    for first, *later in lines:
        if not is_by_count(first) or any(call.binding.trace is not first.binding.trace for call in later):
            return False
        for pointer, length in lengths_of(first.binding.trace).items():
            start = first.binding.addresses[pointer]
            if any(call.binding.addresses[pointer] != start + trip * length for trip, call in enumerate(later, 1)):
                return False
            walks.add((start, start + (len(later) + 1) * length))
    return all(end <= start for (_, end), (start, _) in combinations(sorted(walks), 2))


def _have_equal_scalars(draft: Draft, indices: list[int]) -> bool:
    columns = draft.columns[indices][:, None] + np.arange(operand_count(draft.recorded.commands[indices[0]]))
    scalars = draft.recorded.operands[:, columns]
    return bool((scalars == scalars[:, :1]).all())
