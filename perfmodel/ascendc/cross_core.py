"""Calls that order vector cores: hardware flags, `sync_all`, and the library's flags in a workspace."""

from __future__ import annotations

import operator
from typing import NamedTuple

from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.copies import data_copy
from perfmodel.ascendc.enums import PipeID
from perfmodel.ascendc.global_tensor import GlobalTensor
from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.ascendc.tensor_ops.fills import duplicate
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.source import here
from perfmodel.model.dtypes import int32
from perfmodel.model.errors import fault
from perfmodel.model.handovers import Channel, CoreSignal, CoreWait, FlagBytes, Means
from perfmodel.model.pipes import ALL_PIPES, MTE2, MTE3, S
from perfmodel.model.program import Barrier, Copy, SyncAll
from perfmodel.model.vector.ir import BLOCK_BYTES

_ALL_VECTOR_CORES, _PAIR = 0, 1
_SYNC_ALL_FLAG = 14
_SLOT = BLOCK_BYTES // int32.size
"""The elements that each core has in a workspace."""


class SyncAllConfig(NamedTuple):
    """The pipe whose earlier work the other cores wait for, and the pipe that waits for theirs."""

    trigger_pipe: PipeID = PipeID.PIPE_ALL
    wait_pipe: PipeID = PipeID.PIPE_ALL


_WHOLE_CORE = SyncAllConfig()


def cross_core_set_flag(flag_id: int, mode_id: int, pipe: PipeID) -> None:
    """Counts this core in once the pipe's earlier work has finished.

    In mode 0 the flag rises when all cores have set it. In mode 1 it is for cores `2n` and `2n + 1` alone.
    """
    name = "cross_core_set_flag"
    _issue(CoreSignal(_one_pipe(name, pipe), here(), name, Means.HARDWARE_FLAG, _hardware_flag(name, flag_id, mode_id)))


def cross_core_wait_flag(flag_id: int, mode_id: int = 0, pipe: PipeID = PipeID.PIPE_S) -> None:
    """Holds all later work on the pipe until the flag has risen once more. `PIPE_S` holds the whole core."""
    name = "cross_core_wait_flag"
    _issue(CoreWait(_one_pipe(name, pipe), here(), name, _hardware_flag(name, flag_id, mode_id)))


def sync_all(
    gm_workspace: GlobalTensor | None = None,
    ub_workspace: LocalTensor | None = None,
    used_cores: int = 0,
    is_aiv_only: bool = True,
    config: SyncAllConfig = _WHOLE_CORE,
) -> None:
    """Drains this core's pipes, then waits until every core of the launch has done the same.

    With workspaces it is the software form, which can be among the first `used_cores` alone.
    """
    core, site = scalar_core(), here()
    if isinstance(gm_workspace, bool) and not gm_workspace or not is_aiv_only:
        raise unsupported("sync_all with cube cores is not modelled")
    if isinstance(gm_workspace, GlobalTensor):
        _software_sync_all(gm_workspace, ub_workspace, operator.index(used_cores) or core.setup.cores)
    elif used_cores not in (0, core.setup.cores):
        raise unsupported(f"sync_all among {used_cores} of the launch's {core.setup.cores} cores needs its workspaces")
    elif config != _WHOLE_CORE:
        _sync_pipes(*config)
    else:
        core.issue(SyncAll(ALL_PIPES, site, "sync_all"))
        # All cores advance together from here, so a loop that never ends would otherwise fill memory first.
        core.stream.count(core.setup.cores - 1, site)
        core.meet_other_cores(site)


def ib_set(
    gm_workspace: GlobalTensor, ub_workspace: LocalTensor, block_idx: int, event_id: int, is_aiv_only: bool = True
) -> None:
    """Drains this core's pipes and raises a flag. If it is still up from before, it first waits for an `ib_wait`."""
    _flip_flag("ib_set", ("lowered", "raised"), gm_workspace, ub_workspace, block_idx, event_id, is_aiv_only)


def ib_wait(
    gm_workspace: GlobalTensor, ub_workspace: LocalTensor, block_idx: int, event_id: int, is_aiv_only: bool = True
) -> None:
    """Waits for the flag that `ib_set` raises with the same `block_idx` and `event_id`, and lowers it."""
    _flip_flag("ib_wait", ("raised", "lowered"), gm_workspace, ub_workspace, block_idx, event_id, is_aiv_only)


def init_determine_compute_workspace(gm_workspace: GlobalTensor, ub_workspace: LocalTensor) -> None:
    """Every core calls it before the first `wait_pre_block`. Core 0 clears the workspace, and has the first turn."""
    name, core = "init_determine_compute_workspace", scalar_core()
    count = _SLOT * core.setup.cores
    workspace = _workspace(name, gm_workspace, ub_workspace, core.setup.cores)
    _drain(name)
    if core.index == 0:
        duplicate(ub_workspace, 0, count)
        _drain(name)
        data_copy(gm_workspace, ub_workspace, count)
    ub_workspace.set_value(count, 1)
    _drain(name)
    if core.index == 0:
        _issue(CoreSignal(S, here(), name, Means.WORKSPACE, _turn_of(0, workspace)))


def wait_pre_block(gm_workspace: GlobalTensor, ub_workspace: LocalTensor) -> None:
    """Waits for the `notify_next_block` of the core before this one. Core 0 comes after the last core's turn before."""
    name, core = "wait_pre_block", scalar_core()
    workspace = _workspace(name, gm_workspace, ub_workspace, core.setup.cores)
    _drain(name)
    _issue(CoreWait(S, here(), name, _turn_of(operator.index(core.index), workspace)))
    _load_flags(name, workspace, ub_workspace)


def notify_next_block(gm_workspace: GlobalTensor, ub_workspace: LocalTensor) -> None:
    """Drains this core's pipes, and gives the next core its turn."""
    name, core = "notify_next_block", scalar_core()
    workspace = _workspace(name, gm_workspace, ub_workspace, core.setup.cores)
    _drain(name)
    following = (operator.index(core.index) + 1) % core.setup.cores
    _issue(CoreSignal(S, here(), name, Means.WORKSPACE, _turn_of(following, workspace)))


def _issue(command: CoreSignal | CoreWait) -> None:
    core = scalar_core()
    core.issue(command)
    core.hand_over()


def _drain(name: str, pipe: int = ALL_PIPES) -> None:
    scalar_core().issue(Barrier(pipe, here(), name, is_implied=True))


def _one_pipe(name: str, pipe: object) -> int:
    if type(pipe) is not PipeID:
        raise TypeError(f"the pipe of {name} is a PipeID, such as PipeID.PIPE_MTE3, not {pipe!r}")
    if pipe is PipeID.PIPE_ALL:
        raise unsupported(f"{name} on PIPE_ALL does nothing on the device; name one pipe")
    return int(pipe.value)


def _hardware_flag(name: str, flag_id: int, mode_id: int) -> Channel:
    core = scalar_core()
    cores, flag = range(core.setup.cores), f"cross-core flag {_checked_flag_id(flag_id)}"
    if mode_id == _ALL_VECTOR_CORES:
        return Channel(flag, cores)
    if mode_id == _PAIR:
        first = operator.index(core.index // 2) * 2
        return Channel(f"{flag} in mode 1", cores[first : first + 2])
    raise unsupported(f"{name} in mode {mode_id} is not modelled: only modes 0 and 1 are among vector cores alone")


def _checked_flag_id(flag_id: int) -> int:
    return field_value("flag_id", flag_id, (scalar_core().sync.figures.cross_core_ids - 1).bit_length())


def _sync_pipes(trigger: PipeID, waiter: PipeID) -> None:
    if not {trigger, waiter} <= {PipeID.PIPE_ALL, PipeID.PIPE_MTE2, PipeID.PIPE_MTE3}:
        raise unsupported("the pipes of a SyncAllConfig are PIPE_ALL, PIPE_MTE2 or PIPE_MTE3")
    name, flag = "sync_all", _hardware_flag("sync_all", _SYNC_ALL_FLAG, _ALL_VECTOR_CORES)
    _drain(name, trigger.value)
    _issue(CoreSignal(MTE3 if trigger is PipeID.PIPE_ALL else trigger.value, here(), name, Means.HARDWARE_FLAG, flag))
    _issue(CoreWait(S if waiter is PipeID.PIPE_ALL else waiter.value, here(), name, flag))


def _workspace(name: str, gm: object, ub: object, slots: int, first_slot: int = 0) -> FlagBytes:
    if not (isinstance(gm, GlobalTensor) and isinstance(ub, LocalTensor) and gm.dtype is ub.dtype is int32):
        raise TypeError(f"the workspaces of {name} are a GlobalTensor and a LocalTensor of int32")
    ub.check_span(name, slots * BLOCK_BYTES)
    array, offset = gm[first_slot * _SLOT].locate(name, slots * BLOCK_BYTES, writes=True)
    return FlagBytes(array.index, operator.index(offset), slots * BLOCK_BYTES)


def _load_flags(name: str, workspace: FlagBytes, ub: LocalTensor) -> None:
    """The library looks at its flags by a copy, which takes time and overwrites the workspace in UB."""
    array, offset, size = workspace
    scalar_core().issue(Copy(MTE2, here(), name, False, array, ub.address, 1, size, size, size, is_poll=True), offset)
    _drain(name)


def _software_sync_all(gm: GlobalTensor, ub: LocalTensor | None, cores: int) -> None:
    name, core = "sync_all", scalar_core()
    if not 0 < cores <= core.setup.cores:
        raise fault("deadlock", f"sync_all waits for {cores} cores, and the launch has {core.setup.cores}", here())
    workspace = _workspace(name, gm, ub, cores)
    assert ub is not None
    channel = Channel(f"the first {cores} cores", range(cores), workspace=workspace)
    _drain(name)
    _load_flags(name, workspace, ub)
    if core.index < cores:
        _issue(CoreSignal(S, here(), name, Means.WORKSPACE, channel))
    _issue(CoreWait(S, here(), name, channel))
    _load_flags(name, workspace, ub)


def _flip_flag(
    name: str, states: tuple[str, str], gm: GlobalTensor, ub: LocalTensor, block: int, event: int, is_aiv_only: bool
) -> None:
    """Waits until a flag is in the first state, and puts it in the second."""
    if not is_aiv_only:
        raise unsupported(f"{name} with cube cores is not modelled")
    core = scalar_core()
    operator.index(core.index)  # Only one core can take a flag, so cores that ran as one part here.
    workspace = _workspace(name, gm, ub, 1, core.setup.cores * operator.index(event) + operator.index(block))
    before, after = (
        Channel(
            f"the flag at byte {workspace.offset:,} of its workspace to be {state}", None, state == "lowered", workspace
        )
        for state in states
    )
    _drain(name)
    _issue(CoreWait(S, here(), name, before))
    _load_flags(name, workspace, ub)
    _issue(CoreSignal(S, here(), name, Means.WORKSPACE, after))


def _turn_of(core: int, workspace: FlagBytes) -> Channel:
    giver = f"notify_next_block of core {core - 1}" if core else "init_determine_compute_workspace or the last core"
    return Channel(f"its turn, which {giver} gives", workspace=workspace)
