"""Which of the UB's banks and ports an access takes, cycle by cycle.

A reservation is a bit mask with `BITS_PER_CYCLE` bits for each cycle: one per bank, then one per port. Two accesses
can run together if their masks share no bit. One port only reads, and the other reads or writes. Stores reserve
no banks, because moving a loop's output changes its published time by 2% at most.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from perfmodel.model.device.vector_unit import Accesses
from perfmodel.model.dtypes import Array
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES

GROUPS = 8
BANKS = 16
SUB_BANK_BYTES = 8
ADDRESS_PERIOD = BANKS * BLOCK_BYTES
"""Addresses that are equal modulo this give the same timing."""

_READ_PORT, _SHARED_PORT, STRIDED_READER, _WRITER, MOVABLE = (1 << BANKS + bit for bit in range(5))
"""The bits behind the banks. `MOVABLE` marks a plain store, which a load may push to a later cycle."""
BITS_PER_CYCLE = BANKS + 5
BANK_BITS = (1 << BANKS) - 1

ACCESS_BYTES = {
    "broadcast": 1,
    "first": 1,
    "block": BLOCK_BYTES,
    "spread": BLOCK_BYTES,
    "mask": BLOCK_BYTES,
    "unpack4": REGISTER_BYTES // 4,
    "pack4": REGISTER_BYTES // 4,
    "unpack": REGISTER_BYTES // 2,
    "upsample": REGISTER_BYTES // 2,
    "pack": REGISTER_BYTES // 2,
    "downsample": REGISTER_BYTES * 2,
    "deinterleave": REGISTER_BYTES * 2,
    "interleave": REGISTER_BYTES * 2,
}
"""The bytes that an access touches, for the modes that touch more or less than one register's worth."""


class Reservation(NamedTuple):
    first_choice: int
    second_choice: int
    """The same on the other port, or `first_choice` again if only one port will do."""
    extra_cycles: int
    """Cycles after the first in which it still moves data."""
    conflict_cycles: int
    """How many of the extra cycles are due to bank conflicts among its own addresses."""

    @property
    def port_cycles(self) -> int:
        """How long it holds a port, counting twice where it holds both."""
        ports = _held(_READ_PORT | _SHARED_PORT, self.extra_cycles + 1)
        return (self.first_choice & ports).bit_count()


PLAIN_STORE = Reservation(_SHARED_PORT | _WRITER | MOVABLE, _SHARED_PORT | _WRITER | MOVABLE, 0, 0)
PLAIN_LOAD = Reservation(_READ_PORT, _SHARED_PORT, 0, 0)
"""A load of unknown address, which is assumed to have no bank conflict."""


@lru_cache(maxsize=4096)
def reservation_of(is_store: bool, mode: str, address: int, details: tuple[int, ...], rules: Accesses) -> Reservation:
    """`details` is the stride in blocks of a `strided` access, or the passes of an `indexed` one if known."""
    first_block = address // BLOCK_BYTES
    if mode == "strided":
        blocks = {first_block + index * (details[0] if details else 1) for index in range(GROUPS)}
        passes = _most_common(block % GROUPS for block in blocks)
        return _scattered(is_store, _banks(blocks), passes, max(passes, rules.strided_interval))
    if mode == "indexed":
        passes = details[0] if details else rules.unknown_index_passes
        banks = _banks(range(first_block, first_block + GROUPS))
        return _scattered(is_store, banks, passes, passes * rules.strided_interval)
    size = ACCESS_BYTES.get(mode, REGISTER_BYTES)
    if is_store:
        if size <= REGISTER_BYTES:
            return PLAIN_STORE
        both_halves = _held(_SHARED_PORT | _WRITER, 2)
        return Reservation(both_halves, both_halves, 1, 0)
    banks = _banks(range(first_block, first_block + -(-size // BLOCK_BYTES)))
    if size <= REGISTER_BYTES:
        return Reservation(banks | _READ_PORT, banks | _SHARED_PORT, 0, 0)
    both_ports = banks | _READ_PORT | _SHARED_PORT
    return Reservation(both_ports, both_ports, 0, 0)


def indexed_passes(addresses: Array) -> Array:
    """For each row of lane addresses, the most words in one sub-bank. Lanes that access nothing are negative."""
    words, sub_banks = np.sort(addresses // SUB_BANK_BYTES, axis=1), REGISTER_BYTES // SUB_BANK_BYTES
    rows, lanes = np.nonzero((np.diff(words, axis=1, prepend=-1) != 0) & (words >= 0))
    counts = np.bincount(rows * sub_banks + words[rows, lanes] % sub_banks, minlength=len(words) * sub_banks)
    passes: Array = counts.reshape(-1, sub_banks).max(axis=1, initial=1)
    return passes


def _scattered(is_store: bool, banks: int, passes: int, cycles: int) -> Reservation:
    """An access with bank conflicts among its own addresses takes several passes, and holds both ports meanwhile."""
    if passes > 1:
        bits = _held(_READ_PORT | _SHARED_PORT, cycles)
        return Reservation(bits, bits, cycles - 1, cycles - cycles // passes)
    bits = _SHARED_PORT | _held(_WRITER, cycles) if is_store else banks | _READ_PORT | _held(STRIDED_READER, cycles)
    return Reservation(bits, bits, 0, 0)


def _held(bits: int, cycles: int) -> int:
    return sum(bits << cycle * BITS_PER_CYCLE for cycle in range(cycles))


def _banks(blocks: Iterable[int]) -> int:
    return sum({1 << block % BANKS for block in blocks})


def _most_common(places: Iterable[int]) -> int:
    return max(Counter(places).values(), default=0)
