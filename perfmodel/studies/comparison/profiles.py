"""One task's figures, from a run, a run's folder or msprof's output."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import TYPE_CHECKING, NamedTuple

from perfmodel.model.errors import InputError
from perfmodel.report.analysis.counters import counters_of
from perfmodel.report.views.saving import FORMAT, RECORD
from perfmodel.studies.sheets import SheetRow, key_of, rows_of

if TYPE_CHECKING:
    from perfmodel.api.results import Run

DURATION, CORES, _NAME = "Task Duration(us)", "Block Dim", "Op Name"
PIPE_FIGURES = (
    "aiv_time(us)",
    "aiv_total_cycles",
    *(f"aiv_{key}_{measure}" for key in ("vec", "scalar", "mte2", "mte3") for measure in ("time(us)", "ratio")),
    "aiv_mte2_active_bw(GB/s)",
    "aiv_mte3_active_bw(GB/s)",
)
MEMORY_FIGURES = (
    "GM_to_UB_datas(KB)",
    "UB_to_GM_datas(KB)",
    "read_main_memory_datas(KB)",
    "write_main_memory_datas(KB)",
)
FIGURES = (DURATION, CORES, *PIPE_FIGURES, *MEMORY_FIGURES)

_FAULTY = ", FAULTY"
_DEEPEST = 5
_MOST_NAMES = 12

Figures = dict[str, float | None]


class Profile(NamedTuple):
    name: str
    origin: str
    figures: Figures
    """Means over the cores; with several launches, the median of those."""
    is_faulty: bool = False


def profile_of_run(run: Run) -> Profile:
    rows = counters_of(run.timeline)
    figures = {name: _mean(row[name] for row in rows) for name in (*PIPE_FIGURES, *MEMORY_FIGURES)}
    origin = f"predicted for {run.device.name}, bound: {run.bound}"
    return Profile(run.name, origin, {DURATION: run.task_us, CORES: run.cores, **figures}, bool(run.faults))


def read_profile(place: str | os.PathLike[str], op: str | None, hint: str = "") -> Profile:
    """If the profile has several operators, it takes the one named `op`, or else the one named like `hint`."""
    path = Path(os.path.expanduser(place))
    try:
        if path.is_file() and path.name != RECORD and not _is_named(path, "PipeUtilization", "Memory"):
            files = [path]
        elif path.is_dir() or path.is_file():
            files = _task_files(path if path.is_dir() else path.parent)
        else:
            raise InputError(f"there is no file or folder {path}")
        tasks = [row for file in files for row in rows_of(file, _NAME, DURATION) if row.text(_NAME)]
        tasks = _chosen(path, tasks, op, hint)
        launches = [_figures(task) for task in tasks]
        origins = {_origin(task.file) for task in tasks}
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from None
    if len(origins) > 1 or len(tasks) > 1 and "msprof" not in origins:
        raise InputError(f"{path} holds several runs; name the folder of one")
    figures = {name: [value for launch in launches if (value := launch[name]) is not None] for name in FIGURES}
    if not figures[DURATION]:
        raise InputError(f"{path} has no value for {DURATION}")
    origin = origins.pop()
    if len(tasks) > 1:
        origin += f", median of {len(tasks)} launches from {min(figures[DURATION]):g} to {max(figures[DURATION]):g} us"
    medians = {name: median(values) if values else None for name, values in figures.items()}
    return Profile(tasks[0].text(_NAME), origin, medians, origin.endswith(_FAULTY))


def _is_named(file: Path, *stems: str) -> bool:
    """msprof may add a time stamp to a name."""
    stem = key_of(file.stem).rstrip("0123456789")
    return file.suffix.lower() == ".csv" and stem in map(key_of, stems)


def _task_files(folder: Path) -> list[Path]:
    """The files that list tasks, at the first depth that has any."""
    for depth in range(_DEEPEST + 1):
        files = sorted(file for file in folder.glob("*/" * depth + "*.[cC][sS][vV]") if file.is_file())
        basics = [file for file in files if _is_named(file, "OpBasicInfo")]
        if found := basics or [file for file in files if key_of(file.stem).startswith("opsummary")]:
            return found
    raise InputError(f"{folder} holds no OpBasicInfo.csv and no op_summary.csv; a run's folder comes from run --out")


def _chosen(path: Path, tasks: list[SheetRow], op: str | None, hint: str) -> list[SheetRow]:
    kinds = list({key_of(kind): kind for kind in map(_kind, tasks)}.values())
    if not tasks:
        raise InputError(f"{path} lists no task")
    wanted = key_of(op or hint)
    exact = [task for task in tasks if wanted in (key_of(task.text(_NAME)), key_of(_kind(task)))]
    found = exact or [task for task in tasks if wanted in key_of(task.text(_NAME))]
    if len(kinds) == 1:
        return found or tasks
    if len({key_of(_kind(task)) for task in found}) != 1:
        listed = ", ".join(kinds[:_MOST_NAMES]) + (", ..." if len(kinds) > _MOST_NAMES else "")
        raise InputError(f"{path} has {len(kinds)} operators; choose one with --op: {listed}")
    return found


def _kind(task: SheetRow) -> str:
    """In op_summary.csv, names may differ from launch to launch. In OpBasicInfo.csv, the type is that of the core."""
    return task.text("Task Type") and task.text("OP Type") or task.text(_NAME)


def _figures(task: SheetRow) -> Figures:
    figures = {name: task.number(name) for name in FIGURES}
    cores = figures[CORES] = figures[CORES] or task.number("Block Num")
    # op_summary.csv sums the cycles over the blocks.
    cycles = figures["aiv_total_cycles"]
    figures["aiv_total_cycles"] = cycles / cores if cycles and cores else None
    if _is_named(task.file, "OpBasicInfo"):
        for stem, names in (("PipeUtilization", PIPE_FIGURES), ("Memory", MEMORY_FIGURES)):
            files = [file for file in task.file.parent.iterdir() if _is_named(file, stem) and file.is_file()]
            figures |= _means([row for file in files for row in rows_of(file, "block_id", "sub_block_id")], names)
    return figures


def _means(rows: list[SheetRow], names: Sequence[str]) -> Figures:
    vector_cores = [row for row in rows if row.text("sub_block_id").lower().startswith("vector")]
    return {name: _mean(row.number(name) for row in vector_cores) for name in names}


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _origin(file: Path) -> str:
    if not (_is_named(file, "OpBasicInfo") and (path := file.with_name(RECORD)).is_file()):
        return "msprof"
    try:
        record = json.loads(path.read_bytes())
        version = record["format"]
        if version == FORMAT:
            faulty = _FAULTY * any(finding["severity"] == "fault" for finding in record["findings"])
            parameters = sorted(record["parameters"].items())
            settings = "".join(f" {name}={value}" for name, value in parameters if value is not None)
            return f"predicted for {record['device']}{settings}, bound: {record['bound']}{faulty}"
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise InputError(f"{path} is damaged; write it again with run --out") from None
    raise InputError(f"{path} has format {version}, and this version reads {FORMAT}")
