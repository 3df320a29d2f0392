"""Runs a program only as far as one of its launches, to learn how long that takes."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from perfmodel.api.launch_shapes import LaunchShape
from perfmodel.api.launching import Options, execute
from perfmodel.api.programs.running import TIME_LIMIT, run_built
from perfmodel.api.results import Run
from perfmodel.api.sequences import DeviceState, GmBlock
from perfmodel.api.timing_only import with_least_data
from perfmodel.cpp.programs.settings import program_settings
from perfmodel.cpp.source.request import PathLike
from perfmodel.model.errors import InputError
from perfmodel.model.pipes import S
from perfmodel.model.program import GlobalArray


class _Reached(Exception):
    """It ends the program, whose remaining work is mostly to check its results."""

    def __init__(self, run: Run | None) -> None:
        self.run = run


class _UntilLaunch(DeviceState):
    def __init__(self, options: Options, number: int, *, lacks_files: bool) -> None:
        super().__init__(options)
        self._launches_before, self._lacks_files = number, lacks_files

    def execute(
        self,
        kernel: Callable[..., Any],
        args: Sequence[Any],
        blocks: dict[GlobalArray, GmBlock],
        shape: LaunchShape,
        tiling_key: int = 0,
    ) -> Run:
        if self._launches_before:
            self._launches_before -= 1
            return super().execute(kernel, args, blocks, shape, tiling_key)

        def run(data: bool) -> Run:
            if data and self._lacks_files:
                raise _Reached(None)
            return execute(kernel, args, list(blocks), shape, tiling_key, replace(self.options, data=data))

        result = with_least_data(run)[0]
        reads_values = ((result.accesses.pipe == S) & ~result.accesses.writes).any()
        raise _Reached(None if reads_values and self._lacks_files else result)


def run_until_launch(
    path: PathLike,
    args: Sequence[object],
    number: int,
    *,
    defines: Mapping[str, Any] | None = None,
    sources: Sequence[PathLike] = (),
    **options: Any,
) -> Run:
    """The launch with that number, from 0. `options` give the state in which it starts, whatever came before it.

    The program runs in an empty folder. A script of its own that makes its input files is run there only if the
    program cannot do without them, since most kernels take the same time on any values.
    """
    settings = program_settings(path, Options.of(options).device, (), defines, sources, options)
    script, chosen = settings.data_script, Options.of(settings.options | options)
    with tempfile.TemporaryDirectory(prefix="perfmodel-") as folder:
        for lacks_files in (True, False) if script else (False,):
            if script and not lacks_files:
                script.run(Path(folder))
            state = _UntilLaunch(chosen, number, lacks_files=lacks_files)
            try:
                ended = run_built(settings, state, args, Path(folder), TIME_LIMIT, None)
            except _Reached as reached:
                if reached.run is not None:
                    return reached.run
    ended.checked()
    raise InputError(f"the program ended after {len(ended.launches)} launches, so it has no launch {number}")
