"""Each core's figures under the names that msprof gives them. As there, KB is 2^10 bytes and GB is 2^30."""

from __future__ import annotations

from perfmodel.model.device import Device
from perfmodel.model.pipes import MTE2, Work, pipes_doing
from perfmodel.model.timeline import CoreGroup, Timeline
from perfmodel.report.analysis.activity import busy_spans, copied_bytes, length_of

Counters = dict[str, float | None]

_PROFILER_ORDER = (Work.VECTOR, Work.SCALAR, Work.COPY)


def counters_of(timeline: Timeline) -> list[Counters]:
    """A row per core. None is a figure that has no value, such as the rate of a pipe that never worked."""
    rows: dict[int, Counters] = {}
    for group in timeline.groups:
        counters = _counters(group, timeline.device)
        rows |= {core: {"block_id": core, **counters} for core in group.cores}
    return [rows[core] for core in sorted(rows)]


def profiled_cycles(group: CoreGroup, device: Device) -> tuple[float, list[float]]:
    """A core's time and each pipe's busy time. To a profiler, the copy of the tiling data is one of MTE2's loads."""
    busy = [length_of(busy_spans(track)) for track in group.tracks]
    tiling_cycles = device.launch.tiling_cycles * bool(group.schedule.program.tiling_bytes)
    busy[MTE2] += tiling_cycles
    return group.end - group.start + tiling_cycles, busy


def _counters(group: CoreGroup, device: Device) -> Counters:
    cycles, busy = profiled_cycles(group, device)

    def rate(size: float, during: float) -> float | None:
        return size / 2**30 / (device.microseconds(during) * 1e-6) if during else None

    row: Counters = {"aiv_time(us)": device.microseconds(cycles), "aiv_total_cycles": round(cycles)}
    for pipe in (pipe for work in _PROFILER_ORDER for pipe in pipes_doing(device.pipes, work)):
        key = device.pipes[pipe].counter
        row[f"aiv_{key}_time(us)"] = device.microseconds(busy[pipe])
        row[f"aiv_{key}_ratio"] = min(busy[pipe] / cycles, 1) if cycles else 0.0
    demands = [track.demand for track in group.tracks if track.demand]
    moved, written = (sum(float(getattr(d, name).sum()) for d in demands) for name in ("hbm_bytes", "hbm_written"))
    for pipe in pipes_doing(device.pipes, Work.COPY):
        described, sizes, stores = device.pipes[pipe], copied_bytes(group.schedule, pipe), device.stores_to_gm(pipe)
        key, path = described.counter, f"{described.source}_to_{described.target}"
        verb, peak = ("write", device.copies.store_rate) if stores else ("read", device.copies.load_hit_rate)
        main_memory = (written if stores else moved - written) / len(group.cores)
        row |= {
            f"aiv_{key}_active_bw(GB/s)": rate(sum(sizes), busy[pipe]),
            f"aiv_{key}_instructions": len(sizes),
            f"aiv_{path.lower()}_bw(GB/s)": rate(sum(sizes), cycles),
            f"aiv_main_mem_{verb}_bw(GB/s)": rate(main_memory, cycles),
            f"{verb}_main_memory_datas(KB)": main_memory / 1024,
            f"{path}_datas(KB)": sum(sizes) / 1024,
            f"{path}_bw_usage_rate(%)": min(100 * sum(sizes) / cycles / peak, 100) if cycles else None,
        }
    return row
