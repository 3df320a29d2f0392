"""Repeating the commands of a loop's trips must be impossible to tell from running every trip."""

import itertools
import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import copies
from perfmodel.engine.record import repeated_trips

TRIPS, PLACES, CORES = 60, 4096, 3
OPERATORS = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, operator.and_, min, max]
RELATIONS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]
EXPRESSIONS = st.recursive(
    st.sampled_from(["trip", "trip", "core"]) | st.integers(-4, 4) | st.integers(5, TRIPS),
    lambda inner: st.tuples(st.sampled_from(OPERATORS), inner, inner),
    max_leaves=3,
)
WITH_TRIP = st.tuples(st.sampled_from(OPERATORS), st.just("trip"), EXPRESSIONS)
CONDITIONS = st.tuples(
    st.sampled_from(RELATIONS), st.just("trip") | WITH_TRIP, st.integers(-TRIPS, TRIPS) | EXPRESSIONS
)


@pytest.fixture(autouse=True, scope="module")
def repeat_even_short_programs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(repeated_trips, "FEWEST_SAVED_COMMANDS", 1)
        yield


class Loader:
    def __init__(self, x):
        self.x, self.queue = ac.GlobalTensor(x + 8 * PLACES), ac.TQue(ac.TPosition.VECIN, 1)
        ac.TPipe().init_buffer(self.queue, 2, 64)

    def __call__(self, place, count=8):
        tensor = self.queue.alloc_tensor(ac.int32)
        ac.data_copy(tensor, self.x[8 * place :], count)
        self.queue.enque(tensor)
        self.queue.free_tensor(self.queue.deque(ac.int32))


def outcome(kernel, *args, **options):
    """Each core's commands and operands, or the faults."""
    x = np.arange(16 * PLACES, dtype=np.int32) // 8
    try:
        run = pm.launch(kernel, x, *args, cores=CORES, **options)
    except pm.KernelError as error:
        return [(finding.kind, finding.locations, finding.cores) for finding in error.findings]
    assert run.left_lockstep is None or not options.get("lockstep", True)
    return {core: (p.commands, p.operands[row].tolist()) for p in run.programs for row, core in enumerate(p.cores)}


def evaluate(expression, **numbers):
    match expression:
        case (function, left, right):
            left, right = evaluate(left, **numbers), evaluate(right, **numbers)
            return 0 if function in (operator.floordiv, operator.mod) and not right else function(left, right)
        case "trip" | "core":
            return numbers[expression]
    return expression


def by_expressions(x, place, condition, start, step):
    load, core = Loader(x), ac.get_block_idx()
    for trip in range(start := evaluate(start, core=core), start + TRIPS * step, step):
        where = evaluate(place, trip=trip, core=core)
        load(where, 16 if evaluate(condition, trip=trip, core=core) else 8)
    load(where + trip)


@settings(max_examples=60)
@given(st.just("trip") | WITH_TRIP, CONDITIONS, st.sampled_from([0, "core"]), st.sampled_from([1, 3, -2]))
def test_arithmetic_and_branches_on_the_loops_variable_are_pythons(place, condition, start, step):
    arguments = by_expressions, place, condition, start, step
    assert outcome(*arguments) == outcome(*arguments, lockstep=False)


def plain(x):
    load = Loader(x)
    for trip in range(TRIPS):
        load(trip + ac.get_block_idx() * TRIPS)


def with_a_tail(x):
    load, length = Loader(x), 16 * TRIPS - 8
    for first in range(0, length, 16):
        load(first // 8, min(16, length - first))


def ping_pong(x):
    load, earlier, last = Loader(x), 0, 0
    for trip in range(TRIPS):
        load(earlier if trip & 1 else -trip)
        earlier, last = last, trip
    load(earlier + last)


def from_the_core_on(x):
    load = Loader(x)
    for tile in range(ac.get_block_idx(), CORES * TRIPS, CORES):
        load(tile, 8 if CORES * TRIPS - tile < 3 else 16)
        load(tile % 2)


def leaving_early(x):
    load = Loader(x)
    for trip in range(1 << 40):
        if trip == TRIPS - ac.get_block_idx() // 2:
            break
        load(trip)
    load(trip)


@pytest.mark.parametrize("device", ["950pr", "910b"])
@pytest.mark.parametrize("kernel", [plain, with_a_tail, ping_pong, from_the_core_on, leaving_early])
def test_most_trips_of_a_regular_loop_never_run(kernel, device, monkeypatch):
    expected, calls = outcome(kernel, device=device, lockstep=False), []
    monkeypatch.setattr(copies, "Copy", lambda *fields, real=copies.Copy: calls.append(fields) or real(*fields))
    assert outcome(kernel, device=device) == expected
    assert 0 < len(calls) < len(expected[0][1]) / 2


def counting(x):
    load, count = Loader(x), 0
    for _ in range(TRIPS):
        count += 1  # noqa: SIM113
        load(count > 40)


def summing(x):
    load, total = Loader(x), 0
    for trip in range(TRIPS):
        total += trip
        load(total)


def counting_in_an_attribute(x):
    load = Loader(x)
    load.seen = []
    for trip in range(TRIPS):
        load.seen.append(0)
        load(trip)
    load(len(load.seen))


def make_counter():
    count = 0

    def counter():
        nonlocal count
        count += 1
        return count > 40

    return counter


def counting_in_a_closure(x):
    load, counter = Loader(x), make_counter()
    for _ in range(TRIPS):
        load(counter())


class Secretive:
    count = 0

    def __getstate__(self):
        return None


def counting_in_secret(x):
    load, secret = Loader(x), Secretive()
    for _ in range(TRIPS):
        secret.count += 1
        load(secret.count > 40)


def drawing_from_iterators(x):
    load = Loader(x)
    for source in (iter(range(TRIPS)), (number for number in range(TRIPS)), itertools.count()):
        for _ in range(TRIPS):
            load(next(source) > 40)


def loads(load):
    for trip in range(TRIPS):
        yield load(trip)


def counted_by_the_caller(x):
    load = Loader(x)
    load(sum(1 for _ in loads(load)))
    load(len([load(trip) for _ in (0,) for trip in range(TRIPS)]))
    for number, _ in enumerate(range(TRIPS)):
        load(number > 40)


def reading_values(x):
    load = Loader(x)
    for trip in range(TRIPS):
        load(ac.GlobalTensor(x).get_value(8 * trip) > 40)


def moving_through_ub(x):
    buffer = ac.TBuf()
    ac.TPipe().init_buffer(buffer, 32 * TRIPS)
    for trip in range(TRIPS):
        ac.data_copy(buffer.get(ac.int32)[8 * trip :], ac.GlobalTensor(x), 8)


def nested(x):
    load = Loader(x)
    for row in range(20):
        for column in range(20):
            load(20 * row + column)
        for column in range(row, row + 2):
            load(column)


def running_past_the_end(x):
    load = Loader(x)
    for trip in range(TRIPS):
        load(PLACES - 50 + trip - 9 * ac.get_block_idx())


@pytest.mark.parametrize(
    "kernel",
    [
        counting,
        summing,
        counting_in_an_attribute,
        counting_in_a_closure,
        counting_in_secret,
        drawing_from_iterators,
        counted_by_the_caller,
        reading_values,
        moving_through_ub,
        nested,
        running_past_the_end,
    ],
)
def test_whatever_changes_from_trip_to_trip_is_noticed(kernel):
    assert outcome(kernel) == outcome(kernel, lockstep=False)


def test_repeated_commands_count_towards_the_limit():
    assert [kind for kind, *_ in outcome(plain, max_commands=5 * TRIPS - 20)] == ["runaway"]
    assert type(outcome(plain, max_commands=5 * TRIPS + 1)) is dict
