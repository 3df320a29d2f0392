"""Running a kernel once for many cores must be impossible to tell from running it on each."""

import math
import operator
from dataclasses import dataclass

import numpy as np
import pytest
from checks.support import Event, ramp, scratch, sync
from hypothesis import given, settings
from hypothesis import strategies as st

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg
from perfmodel.engine.record import lockstep

OPERATORS = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, operator.and_, min, max]
OPERATORS += [operator.lt, operator.ge, operator.eq, operator.truediv]
EXPRESSIONS = st.recursive(
    st.just("core") | st.integers(-9, 9), lambda inner: st.tuples(st.sampled_from(OPERATORS), inner, inner)
)


def evaluate(expression, core):
    match expression:
        case "core":
            return core
        case (function, left, right):
            right = evaluate(right, core)
            if function in (operator.floordiv, operator.mod, operator.truediv) and not right:
                return 0
            left = evaluate(left, core)
            return math.floor(left / right * 4) if function is operator.truediv else function(left, right)
    return expression


@pytest.fixture
def kernel_runs(monkeypatch):
    """The size of each group of cores that a lockstep run started with."""
    sizes = []
    monkeypatch.setattr(
        lockstep, "LockstepGroup", lambda cores, real=lockstep.LockstepGroup: sizes.append(len(cores)) or real(cores)
    )
    return sizes


def store_expression(y, expression):
    core = ac.get_block_idx()
    ac.GlobalTensor(y).set_value(16 * core, evaluate(expression, core))


@settings(max_examples=200)
@given(EXPRESSIONS)
def test_arithmetic_on_the_block_index_is_pythons(expression):
    y = np.zeros((13, 16), np.int64)
    pm.launch(store_expression, y, expression, cores=13)
    assert y[:, 0].tolist() == [evaluate(expression, core) for core in range(13)]


def test_the_block_index_is_an_int_to_whoever_asks():
    def kernel(y):
        core = ac.get_block_idx()
        ac.GlobalTensor(y).set_value(16 * core, core.__class__ is int)

    y = np.zeros((3, 16), np.int64)
    pm.launch(kernel, y, cores=3)
    assert y[:, 0].all()


def test_the_property_above_really_runs_in_lockstep(kernel_runs):
    pm.launch(store_expression, np.zeros((13, 16), np.int64), (min, "core", 4), cores=13)
    assert kernel_runs == [13, 8]


def ragged(x, y, total):
    per_core = ac.ceil_div(total, ac.get_block_num())
    first = ac.get_block_idx() * per_core
    (tile,) = scratch(16)
    for offset in range(0, min(per_core, total - first), 16):
        count = min(16, per_core - offset, total - first - offset)
        ac.data_copy_pad(tile, ac.GlobalTensor(x)[first + offset :], ac.DataCopyExtParams(1, 4 * count))
        sync(Event.MTE2_V)
        ac.muls(tile, tile, ac.get_block_idx() / 2, count)
        sync(Event.V_MTE3)
        ac.data_copy_pad(ac.GlobalTensor(y)[first + offset :], tile, ac.DataCopyExtParams(1, 4 * count))
        sync(Event.MTE3_MTE2)


@given(total=st.integers(1, 2000), cores=st.integers(2, 64))
def test_values_and_times_equal_those_of_a_run_on_each_core(total, cores):
    seen = []

    def observed(*args):
        seen.append(ac.get_block_idx())
        ragged(*args)

    y, y_observed = np.zeros(total, np.float32), np.zeros(total, np.float32)
    together = pm.launch(ragged, ramp(total), y, total, cores=cores)
    apart = pm.launch(observed, ramp(total), y_observed, total, cores=cores)

    assert [(type(core), core) for core in seen] == [(int, core) for core in range(cores)]
    assert (y == ramp(total) * (np.arange(total) // -(-total // cores) / 2)).all()
    assert (y == y_observed).all()
    assert together.events.equals(apart.events)


calls = 0


class Tally:
    calls = 0


class SelfTally:
    calls = 0

    @classmethod
    def count(cls):
        cls.calls += 1


@dataclass
class Box:
    calls: int = 0


def counts_in_a_global():
    global calls
    calls += 1


def counts_in_a_class():
    Tally.calls += 1


def counts_in_an_argument(box):
    box.calls += 1


def test_side_effects_happen_once_on_every_core(capsys):
    box, in_closure = Box(), 0

    def counts_in_a_closure():
        nonlocal in_closure
        in_closure += 1

    for kernel, *args in [
        (counts_in_a_global,),
        (counts_in_a_class,),
        (counts_in_an_argument, box),
        (counts_in_a_closure,),
    ]:
        pm.launch(kernel, *args, cores=5)
    pm.launch(lambda: SelfTally.count(), cores=5)
    assert SelfTally.calls == 5
    pm.launch(lambda: print(ac.get_block_idx(), end=""), cores=5)
    assert (calls, Tally.calls, box.calls, in_closure, capsys.readouterr().out) == (5, 5, 0, 5, "01234")


def test_reading_an_input_stays_in_lockstep_and_reading_an_output_does_not(kernel_runs):
    def kernel(x, y):
        own = 16 * ac.get_block_idx()
        ac.GlobalTensor(y).set_value(own, 5)
        ac.GlobalTensor(y).set_value(own + 1, ac.GlobalTensor(x).get_value(own) + 1)

    x, y = ramp(4, 16, dtype=np.int32), np.zeros((4, 16), np.int32)
    assert len(pm.launch(kernel, x, y, cores=4).programs) == 1
    assert (kernel_runs, y[:, 1].tolist()) == ([4], [1, 17, 33, 49])
    pm.launch(kernel, x, x, cores=4)
    assert x[:, 1].tolist() == [6] * 4


@pytest.mark.parametrize("name", ["hc_post"])
def test_built_in_kernels_run_once_for_each_kind_of_core(name, kernel_runs):
    pm.run(name, tokens=100, d=128, data=False)
    assert kernel_runs == [64, 28]


def shares(y):
    try:
        share = 12 // ac.get_block_idx()
    except ZeroDivisionError:
        share = -1
    ac.GlobalTensor(y).set_value(16 * ac.get_block_idx(), share)


def test_an_exception_that_the_kernel_catches_is_seen_only_by_the_cores_that_raise_it():
    y = np.zeros((4, 16), np.int32)
    pm.launch(shares, y, cores=4)
    assert y[:, 0].tolist() == [-1, 12, 6, 4]


def fills_from_a_closure(x, y, in_tuple):
    (tile,) = scratch(64)
    own = ac.GlobalTensor(x).get_value(ac.get_block_idx())

    @ac.vector_function
    def fill(values):
        register, mask = reg.RegTensor(ac.float32), reg.create_mask(ac.float32)
        reg.duplicate(register, values[0] if values else own, mask)
        reg.store_align(tile, register, mask)

    fill((own,) if in_tuple else ())
    sync(Event.V_MTE3)
    ac.data_copy(ac.GlobalTensor(y)[64 * ac.get_block_idx() :], tile, 64)


@pytest.mark.parametrize("in_tuple", [False, True])
def test_a_vector_function_sees_its_own_cores_number_through_a_closure_or_a_tuple(in_tuple):
    x, y = ramp(4) + 5, np.zeros((4, 64), np.float32)
    pm.launch(fills_from_a_closure, x, y, in_tuple, cores=4)
    assert (y == x[:, None]).all()


def test_a_list_kept_on_a_function_is_filled_by_every_core():
    def kernel():
        kernel.seen.append(ac.get_block_idx())

    kernel.seen = []
    pm.launch(kernel, cores=3)
    assert [(type(core), core) for core in kernel.seen] == [(int, 0), (int, 1), (int, 2)]


def number_tiles(y, tiles):
    for tile in own_tiles(tiles):
        ac.GlobalTensor(y).set_value(16 * tile, 100 * ac.get_block_idx() + tile)


def own_tiles(tiles):
    return range(ac.get_block_idx(), tiles, ac.get_block_num())


def test_cores_that_take_tiles_in_turn_stay_together(kernel_runs):
    y = np.zeros((21, 16), np.int32)
    pm.launch(number_tiles, y, 21, cores=8)
    assert y[:, 0].tolist() == [100 * (tile % 8) + tile for tile in range(21)]
    assert kernel_runs == [8, 3]


@dataclass(frozen=True)
class Tiles:
    count: int = 21

    def of_this_core(self) -> int:
        return self.count // 8 + (ac.get_block_idx() < self.count % 8)


class Operator:
    """A kernel written as C++ authors write theirs."""

    PITCH = 16

    def __init__(self, y):
        self.y = ac.GlobalTensor(y)

    def process(self, tiles):
        self.y.set_value(self.PITCH * ac.get_block_idx(), tiles.of_this_core())


@pytest.mark.parametrize("tiling", [Tiles(), {"count": 21}, Box(21)])
def test_classes_and_tiling_structures_stay_in_lockstep(kernel_runs, tiling):
    def kernel(y, tiling):
        Operator(y).process(Tiles(tiling["count"] if tiling == {"count": 21} else getattr(tiling, "calls", 21)))

    y = np.zeros((8, 16), np.int32)
    pm.launch(kernel, y, tiling, cores=8)
    assert (y[:, 0].tolist(), kernel_runs) == ([3] * 5 + [2] * 3, [8, 3])
