"""`run_program`."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from perfmodel.api.launching import Options
from perfmodel.api.programs.launches import Launches
from perfmodel.api.programs.memory import DeviceMemory
from perfmodel.api.programs.memory_calls import Answer, CallStatus, MemoryCalls, Misuse
from perfmodel.api.programs.results import ProgramRun
from perfmodel.api.sequences import DeviceState
from perfmodel.cpp.host.crashes import lines_of_frames
from perfmodel.cpp.programs.building import build_program
from perfmodel.cpp.programs.process import ProgramProcess
from perfmodel.cpp.programs.settings import ProgramSettings, program_settings
from perfmodel.cpp.source.request import PathLike
from perfmodel.model.errors import Finding, InputError, KernelError
from perfmodel.model.whole_numbers import whole_number

TIME_LIMIT = 30
"""Seconds of processor time for the program's own code. Its launches do not count."""
_KEYWORDS = ("args", "defines", "include_dirs", "sources", "working_folder", "time_limit", "echo")


def run_program(
    path: PathLike,
    args: Sequence[object] = (),
    *,
    defines: Mapping[str, Any] | None = None,
    include_dirs: Sequence[PathLike] = (),
    sources: Sequence[PathLike] = (),
    working_folder: PathLike | None = None,
    time_limit: int = TIME_LIMIT,
    echo: TextIO | None = None,
    **options: Any,
) -> ProgramRun:
    """Builds a file and runs its `main()` with `args`. Every kernel that it launches is checked and timed.

    What it prints is also written to `echo` as it comes. Raises `KernelError` if a launch has a fault or the program
    fails; the error's `run` is then the result. The other keywords are those of `launch`.
    """
    given = Options.of(options, *_KEYWORDS)
    if not given.data:
        raise InputError("a program cannot run without data (--timing-only), since its own code reads the results")
    if isinstance(args, str):
        raise InputError(f"args is a list with an item for each argument, not the text {args!r}")
    if working_folder is not None and not os.path.isdir(working_folder):
        raise InputError(f"the working folder {working_folder} does not exist")
    settings = program_settings(path, given.device, include_dirs, defines, sources, options)
    state, folder = DeviceState(Options.of(settings.options | options)), Path(working_folder or ".")
    if settings.data_script:
        settings.data_script.run_if_needed(folder)
    return run_built(settings, state, args, folder, time_limit, echo, os.fspath(path)).checked()


def run_built(
    settings: ProgramSettings,
    state: DeviceState,
    args: Sequence[object],
    folder: Path,
    time_limit: int,
    echo: TextIO | None,
    name: str = "",
) -> ProgramRun:
    """The result with all its findings, faults included. `state` carries out the launches."""
    executable, output = build_program(settings), _Transcript(echo)
    process = ProgramProcess(executable, whole_number("time_limit", time_limit), output.write)
    findings, device = list(_missing_data(settings, folder)), state.options.device
    with closing(DeviceMemory(state)) as memory, redirect_stdout(output):
        calls, launches = MemoryCalls(memory, state), Launches(settings.sources, memory, state)
        try:
            with process.started(list(map(str, args)), folder, settings.copied_files, device, memory.file):
                for request, frame, *words in process.requests():
                    process.answer(*_answer(request, frame, words, calls, launches))
        except KernelError as error:
            exit_status, ending = None, error.findings
        else:
            exit_status, ending = process.exit_status, list(_why_it_failed(process, memory))
    findings += [*_with_lines(calls, executable), *ending]
    findings.sort(key=lambda finding: finding.severity != "fault")
    stopped = (launches.stopped, ending) if launches.stopped else None
    return ProgramRun(name, launches.runs, output.getvalue(), exit_status, findings, stopped)


class _Transcript(io.StringIO):
    def __init__(self, echo: TextIO | None) -> None:
        super().__init__(newline="")
        self._echo = echo

    def write(self, text: str) -> int:
        if self._echo is not None:
            print(text, end="", file=self._echo, flush=True)
        return super().write(text)


def _answer(request: str, frame: int, words: list[Any], calls: MemoryCalls, launches: Launches) -> Answer:
    if request == "launch":
        calls.being_written.update(launches.launch(os.fsdecode(words[0].encode("latin-1")), *words[1:]))
        return CallStatus.DONE, 0
    if request == "clock":
        return CallStatus.DONE, round(1000 * sum(run.task_us for run in launches.runs))
    try:
        answer: Answer = getattr(calls, request)(frame, *words)
    except Misuse as misuse:
        calls.note(frame, misuse)
        return CallStatus.INVALID_PARAMETER, 0
    return answer


def _why_it_failed(process: ProgramProcess, memory: DeviceMemory) -> Iterator[Finding]:
    if crash := process.crash():
        if found := next(filter(None, map(memory.at, process.bad_addresses)), None):
            what = (
                f"'{found[0].name}', which is {'on the device' if found[0].freed_at is None else 'freed device memory'}"
            )
            crash = replace(crash, message=f"the program crashed: the host read or wrote {what}; use aclrtMemcpy")
        yield crash
    elif process.exit_status:
        yield Finding("exit_status", f"the program ended with status {process.exit_status}")


def _with_lines(calls: MemoryCalls, executable: Path) -> Iterator[Finding]:
    noted = list(calls.findings())
    lines = lines_of_frames(executable, [frame for _, frames, _ in noted for frame in frames]) if noted else {}
    for finding, frames, count in noted:
        yield replace(finding, locations=tuple(dict.fromkeys(lines[f] for f in frames if f in lines)), count=count)


def _missing_data(settings: ProgramSettings, folder: Path) -> Iterator[Finding]:
    """Samples read files that a script beside them makes, and most go on without them."""
    main, script = Path(settings.sources[0].path), settings.data_script
    if script and not script.outputs and b"input/" in main.read_bytes() and not (folder / "input").is_dir():
        message = f"the program reads files in input/, which its working folder lacks; run {script.path} there first"
        yield Finding("missing_input", message, severity="warning")
