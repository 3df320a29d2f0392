"""The scalar unit's cache of global memory."""

from __future__ import annotations

from perfmodel.ascendc.enums import CacheLine, DcciDst
from perfmodel.ascendc.global_tensor import GlobalAddress, GlobalTensor
from perfmodel.ascendc.local_tensor import Pointer
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.source import here
from perfmodel.model.pipes import S
from perfmodel.model.program import CacheFlush

_NAME = "data_cache_clean_and_invalid"


def data_cache_clean_and_invalid(
    *arguments: GlobalTensor | GlobalAddress | Pointer | CacheLine | DcciDst,
    dst: GlobalTensor | GlobalAddress | Pointer | None = None,
    entire_type: CacheLine | None = None,
    dcci_dst: DcciDst | None = None,
) -> None:
    """Writes back and forgets the cached line of `dst`, or with `CacheLine.ENTIRE_DATA_CACHE` every line.

    The arguments may come in any order, since C++ and pyasc order them differently. Only lines of GM are modelled.
    """
    core, given = scalar_core(), (*arguments, dst, entire_type, dcci_dst)
    for argument in given:
        if not isinstance(argument, GlobalTensor | GlobalAddress | Pointer | CacheLine | DcciDst | None):
            raise TypeError(f"{_NAME} takes a tensor, a CacheLine and a DcciDst, not {argument!r}")
    place = next((item for item in given if isinstance(item, GlobalTensor | GlobalAddress | Pointer)), None)
    if any(item is DcciDst.CACHELINE_UB for item in given):
        core.stream.count(1, here())
    elif place is None or any(item is CacheLine.ENTIRE_DATA_CACHE for item in given):
        core.issue(CacheFlush(S, here(), _NAME, None))
    elif isinstance(place, Pointer):
        core.stream.count(1, here())
    else:
        address = place.get_phy_addr() if isinstance(place, GlobalTensor) else place
        core.issue(CacheFlush(S, here(), _NAME, address.array.index), address.offset)


def data_cache_preload(src: GlobalTensor | GlobalAddress, cache_offset: int = 0) -> None:
    """A hint to fetch a line early. The model fetches it at its first use all the same."""
    if not isinstance(src, GlobalTensor | GlobalAddress):
        raise TypeError(f"data_cache_preload takes a GlobalTensor, not {type(src).__name__}")
    scalar_core().stream.count(1, here())
