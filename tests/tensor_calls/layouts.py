"""Random ways to call in each form, with the elements that each should touch."""

import zlib
from dataclasses import dataclass

import numpy as np

from perfmodel import ascendc as ac
from perfmodel.ascendc.tensor_ops.accepted import accepted_types
from perfmodel.model.device import load_device

LEVEL0_FORMS = ("lanes", "bits", "stored", "counter", "stored_counter")


def seeded(*names):
    return np.random.default_rng(zlib.crc32(repr(names).encode()))


def signatures(name, level, device="950pr"):
    """(source, result) for each type that the device lists."""
    pairs = [(entry.split(">")[0], entry.split(">")[-1]) for entry in accepted_types(load_device(device), name, level)]
    tested_apart = {"hif8", "e2m1x2", "e1m2x2", "complex32", "complex64", "f64"}  # the oracles here lack them
    return [pair for pair in pairs if tested_apart.isdisjoint(pair)]


def cases(names, *, every_form=()):
    """Each call, type and level. Calls outside `every_form` take the Level-0 forms in turn."""
    found = []
    for name in names:
        found += [(name, *types, "count") for types in signatures(name, "level2")]
        for types in signatures(name, "level0"):
            in_turn = [LEVEL0_FORMS[len(found) % len(LEVEL0_FORMS)]]
            found += [(name, *types, form) for form in (LEVEL0_FORMS if name in every_form else in_turn)]
    return found


@dataclass
class Layout:
    form: str
    active: np.ndarray
    """By repeat and lane."""
    mask: object
    block_strides: list
    repeat_strides: list

    @classmethod
    def random(cls, rng, form, lanes, operands):
        """The first operand is the result, so its lanes never coincide."""
        repeats = int(rng.integers(2, 6))
        blocks = [int(rng.integers(1, 4)), *map(int, rng.integers(0, 4, operands - 1))]
        pitches = [8 * blocks[0] + int(rng.integers(0, 3)), *map(int, rng.integers(0, 20, operands - 1))]
        if form == "count" or form.endswith("counter"):
            mask = int(rng.integers((repeats - 1) * lanes, repeats * lanes)) + 1
            active = np.arange(repeats * lanes).reshape(repeats, lanes) < mask
        elif form == "lanes":
            mask = int(rng.integers(1, lanes + 1))
            active = np.tile(np.arange(lanes) < mask, (repeats, 1))
        else:
            bits = rng.random(128) < 0.6
            mask = np.packbits(bits, bitorder="little").view(np.uint64).tolist()
            active = np.tile(bits[:lanes], (repeats, 1))
        return cls(form, active, mask, blocks, pitches)

    @property
    def repeats(self):
        return len(self.active)

    def positions(self, operand, size):
        """Of the active lanes, in elements of `size` bytes."""
        repeat, lane = np.nonzero(self.active)
        if self.form == "count":
            return np.arange(self.mask)
        block = 32 // size
        return (
            block * (repeat * self.repeat_strides[operand] + lane // block * self.block_strides[operand]) + lane % block
        )

    def length(self, operand, size):
        return int(self.positions(operand, size).max()) + 70

    def prepare(self):
        """Sets the core's mask state, and gives the mask, the repeat count and the keywords to call with."""
        if self.form.endswith("counter"):
            ac.set_mask_count()
        if self.form == "stored":
            ac.set_vector_mask(*self.mask[::-1])
        if self.form == "stored_counter":
            ac.set_vector_mask(0, self.mask)
        times = 1 if self.form.endswith("counter") else self.repeats
        return (0, times, {"is_set_mask": False}) if self.form.startswith("stored") else (self.mask, times, {})

    def call(self, function, *operands, params=None):
        if self.form == "count":
            return function(*operands, self.mask)
        mask, times, options = self.prepare()
        params = params or (ac.BinaryRepeatParams if len(self.block_strides) == 3 else ac.UnaryRepeatParams)
        return function(*operands, mask, times, params(*self.block_strides, *self.repeat_strides), **options)
