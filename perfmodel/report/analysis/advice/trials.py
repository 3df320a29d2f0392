"""Tries each change on the recorded programs, and writes advice for those that pay."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from perfmodel.engine.checks.program_checks import Checks
from perfmodel.model.pipes import S
from perfmodel.model.program import Call, Command, Copy, describe_address
from perfmodel.report.analysis.advice.advised_run import LEAST_SPEEDUP, Advice, AdvisedRun
from perfmodel.report.analysis.advice.fusion import fused_calls
from perfmodel.report.analysis.advice.larger_tiles import larger_tiles
from perfmodel.report.analysis.advice.merging import merged_calls, merged_copies
from perfmodel.report.analysis.advice.more_cores import reduces, spread
from perfmodel.report.analysis.advice.more_slots import own_mutexes, queues_to_grow, with_more_slots
from perfmodel.report.analysis.advice.padding import gaps_between_tensors
from perfmodel.report.analysis.advice.row_padding import padded_rows
from perfmodel.report.analysis.advice.scalar_loops import counters_for_divisions, vectorised_loops
from perfmodel.report.analysis.advice.slow_forms import faster_forms
from perfmodel.report.analysis.advice.twin_buffers import stops_all_pipes, with_twins
from perfmodel.report.analysis.advice.ub_room import buffers_in
from perfmodel.report.analysis.advice.unrolling import unrolled_loops
from perfmodel.report.analysis.phrases import listed, size_text

_FAR_FROM_LIMIT = 0.5
_FEW_CORES = 0.25
"""Of the chip."""
_REWRITES = (
    faster_forms,
    merged_calls,
    fused_calls,
    unrolled_loops,
    gaps_between_tensors,
    padded_rows,
    merged_copies,
    larger_tiles,
    vectorised_loops,
    counters_for_divisions,
)
"""Each looks at the critical path first, and times a changed program only if that could pay."""


def advice_for(run: AdvisedRun) -> list[Advice]:
    """The largest gain first. Each is for its change alone."""
    tried = [trial(run) for trial in (_more_slots, _twin_buffers, _no_barriers, _bypass_l2)]
    tried += [advice for trial in _REWRITES for advice in trial(run)]
    found = [*(a for a in tried if a and a.speedup >= LEAST_SPEEDUP), _more_cores(run)]
    return sorted(filter(None, found), key=lambda advice: -advice.speedup)


def _more_slots(run: AdvisedRun) -> Advice | None:
    timeline = run.timeline
    if not run.could_gain(*run.usage.floors) or not (queues := queues_to_grow(timeline)):
        return None
    cycles = run.cycles_of([with_more_slots(program, queues, timeline.device) for program in timeline.programs])
    grown = [
        buffer for program in timeline.programs for i, buffer in enumerate(program.buffers) if (i, buffer) in queues
    ]
    extra = max(
        sum(buffer.slot_bytes for i, buffer in enumerate(program.buffers) if (i, buffer) in queues)
        for program in timeline.programs
    )
    slots = grown[0].slots
    change = (
        f"give {listed(buffer.name for buffer in grown)} {slots + 1} buffers in place of {slots}, "
        f"for {size_text(extra)} more UB"
    )
    return run.advice("more_buffers", change, cycles, (buffer.site for buffer in grown))


def _twin_buffers(run: AdvisedRun) -> Advice | None:
    if not run.could_gain(*run.usage.floors):
        return None
    programs = run.timeline.programs
    changed, doubled = zip(*(with_twins(p, run.timeline.device) for p in programs), strict=True)
    sizes = [sum(end - start for start, end in spans) for spans in doubled]
    if not max(sizes):
        return None
    program, spans = programs[largest := sizes.index(max(sizes))], doubled[largest]
    buffers = buffers_in(program, spans)
    names = listed(b.name for b in buffers) if buffers else f"the tiles from {describe_address((), spans[0][0])}"
    signals = "mutex" if own_mutexes(program) else "flags"
    has_barriers = any(map(stops_all_pipes, program.commands))
    change = (
        f"double {names} and take turns between the halves, each with its own {signals}"
        f"{' in place of pipe_barrier(PIPE_ALL)' * has_barriers}, for {size_text(max(sizes))} more UB"
    )
    return run.advice("more_buffers", change, run.cycles_of(changed), (buffer.site for buffer in buffers))


def _no_barriers(run: AdvisedRun) -> Advice | None:
    """Removing the barriers is advised only if the race checks then pass."""
    if not run.could_gain(*run.usage.floors):
        return None
    given = run.timeline.programs
    if not (sites := [command.site for program in given for command in program.commands if stops_all_pipes(command)]):
        return None
    programs = [replace(p, commands=[c for c in p.commands if not stops_all_pipes(c)]) for p in given]
    checks = Checks(programs, run.arrays, run.timeline.device, auto_sync=False)
    if checks.ordering():
        return None
    change = "remove pipe_barrier(PIPE_ALL), since the queues and flags already order every access"
    return run.advice("needless_barriers", change, run.cycles_in_order(programs, checks.orders, checks.accesses), sites)


def _more_cores(run: AdvisedRun) -> Advice | None:
    """A job on only a few cores gets advice even if more cores would not pay, since its author will want to know."""
    timeline, usage = run.timeline, run.usage
    programs, available = timeline.programs, timeline.device.chip.cores
    working = [program for program in programs if any(type(c) in (Copy, Call) for c in program.commands)]
    used = sum(len(program.cores) for program in working)
    # Nothing tells how cores that hand over to each other would do so if there were more of them.
    if any(program.has_threads for program in programs):  # Nor how threads would share out their work.
        return None
    if not working or timeline.last_signals or not run.could_gain("hbm", "l2"):
        return None
    # Parts of a tile that is reduced must exchange their results through GM.
    copies = timeline.device.copies
    exchange = copies.store_latency + timeline.device.launch.sync_all_cycles + copies.load_hit_latency
    # Every core adds to the launch, so a small job may do best on fewer than all.
    best: tuple[float, int, bool] | None = None
    cores = available
    while cores > used:
        changed, cuts_tiles = spread(working, cores)
        reached = sum(len(program.cores) for program in changed)
        if reached <= used:
            break
        cycles = run.cycles_of(changed) + (exchange if cuts_tiles and reduces(working) else 0)
        if best and cycles * LEAST_SPEEDUP > best[0] and best[0] * LEAST_SPEEDUP < timeline.cycles:
            break
        if best is None or cycles < best[0]:
            best = cycles, reached, cuts_tiles
        cores = reached // 2
    if best is None:
        return None
    cycles, reached, cuts_tiles = best
    load = max(usage.floors["hbm"], usage.floors["l2"]) / timeline.cycles
    memory = f"memory is {'far from' if load < _FAR_FROM_LIMIT else 'below'} its limit ({load:.0%})"
    how = "cutting each tile into narrower ones" if cuts_tiles else "sharing out the tiles"
    change = f"{used} of {available} cores {'works' if used == 1 else 'work'} and {memory}"
    if cycles * LEAST_SPEEDUP <= timeline.cycles:
        change += f". Use {reached} by {how}, if the parts do not depend on each other"
    elif 1 < used <= _FEW_CORES * available and load < _FAR_FROM_LIMIT:
        change += f". It is too small for more cores to pay, so batch or fuse it. The best split was over {reached}"
    else:
        return None
    return run.advice("idle_cores", change, cycles)


def _bypass_l2(run: AdvisedRun) -> Advice | None:
    """Bypasses L2 for the arrays that are read once and never written, since they only push other lines out of it."""
    accesses, timeline = run.accesses.without_threads(), run.timeline
    if run.usage.floors["hbm"] < _FAR_FROM_LIMIT * timeline.cycles:
        return None
    cached = (accesses.pipe != S) & ~accesses.writes & ~accesses.bypass_l2
    read = np.bincount(accesses.array, accesses.bursts * accesses.burst_bytes * cached, len(run.arrays))
    written = set(np.flatnonzero(np.bincount(accesses.array, accesses.writes)).tolist())
    least = read.sum() / 100
    chosen = {a.index: a.name for a in run.arrays if least < read[a.index] <= a.nbytes and a.index not in written}
    if not chosen:
        return None
    programs, sites = [], []
    for program in timeline.programs:
        loads = [c for c in dict.fromkeys(program.commands) if type(c) is Copy and c.array in chosen]
        bypassing: dict[Command, Command] = {load: load._replace(bypass_l2=True) for load in loads}
        programs.append(replace(program, commands=[bypassing.get(command, command) for command in program.commands]))
        sites += [load.site for load in loads]
    changed = replace(accesses, bypass_l2=accesses.bypass_l2 | np.isin(accesses.array, list(chosen)))
    cycles = run.cycles_in_order(programs, timeline.orders, changed)
    change = f"read {listed(chosen.values())} past L2, with set_l2_cache_hint(CacheMode.CACHE_MODE_DISABLE)"
    return run.advice("bypass_l2", change, cycles, sites)
