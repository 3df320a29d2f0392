"""Tracing and its caches never change what the Python of a vector function means."""

import numpy as np
import pytest
from checks.support import ramp
from checks.test_common_faults import through

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg
from perfmodel.engine.vector.compiled import rolled
from perfmodel.engine.vector.rolling import size_of

F32 = ac.float32


def result_of(function, *args, rows=1):
    y = np.zeros((rows, 64), np.float32)
    run = pm.launch(through, function, ramp(rows, 64), y, *args)
    traces = [command.binding.trace for command in run.programs[0].commands if hasattr(command, "binding")]
    return y, traces


def scaled(dst, src, factor):
    value, mask = reg.RegTensor(F32), reg.create_mask(F32)
    reg.load_align(value, src)
    reg.muls(value, value, factor, mask)
    reg.store_align(dst, value, mask)


def test_counters_enumerate_and_branches_in_a_hardware_loop():
    @ac.vector_function
    def irregular(dst, src, spare):
        total = 0
        for number, trip in enumerate(reg.loop(9), start=1):
            total += number
            scaled(dst + 64 * trip, src + 64 * (trip * trip % 9), -1 if trip == 4 else total)

    expected = [ramp(9, 64)[t * t % 9] * (-1 if t == 4 else (t + 1) * (t + 2) // 2) for t in range(9)]
    assert (result_of(irregular, rows=9)[0] == expected).all()


@pytest.mark.parametrize("trips", [reg.loop, range])
@pytest.mark.parametrize("fresh", [True, False])
def test_swapped_and_carried_registers(trips, fresh):
    @ac.vector_function
    def fibonacci(dst, src, spare):
        older, newer, mask = reg.RegTensor(F32), reg.RegTensor(F32), reg.create_mask(F32)
        reg.duplicate(older, 1.0)
        reg.duplicate(newer, 1.0)
        for trip in trips(101):
            total = reg.RegTensor(F32) if fresh else older
            reg.add(total, older, newer, mask)
            older, newer = newer, total
            reg.store_align(dst + 64 * trip, total, mask)

    numbers = [np.float32(1), np.float32(1)]
    for _ in range(101):
        numbers.append(numbers[-1] + numbers[-2])
    y, (trace,) = result_of(fibonacci, rows=101)
    assert (y == np.array(numbers[2:])[:, None]).all()
    assert size_of(rolled(trace).code) < 25


def test_one_trace_serves_every_value_of_a_float():
    halved = ac.vector_function(lambda dst, src, spare, factor: scaled(dst, src, -factor / 2))
    (y3, traces3), (y5, traces5) = result_of(halved, 3.0), result_of(halved, 5.0)
    assert (y3 == -1.5 * ramp(64)).all() and (y5 == -2.5 * ramp(64)).all()
    assert traces3 == traces5


def test_a_float_that_steers_the_function():
    clipped = ac.vector_function(lambda dst, src, spare, factor: scaled(dst, src, factor if factor < 4 else 0.5))
    for given, used in [(3.0, 3.0), (5.0, 0.5), (2.0, 2.0)]:
        assert (result_of(clipped, given)[0] == used * ramp(64)).all()


FACTOR = 2.0
FACTORS = [2.0]


def factor():
    return FACTOR


def test_redefinitions_are_never_stale(monkeypatch):
    from_global = ac.vector_function(lambda dst, src, spare: scaled(dst, src, factor()))
    from_list = ac.vector_function(lambda dst, src, spare: scaled(dst, src, FACTORS[0]))
    assert result_of(from_global)[0][0, 1] == result_of(from_list)[0][0, 1] == 2
    monkeypatch.setitem(globals(), "FACTOR", 3.0)
    assert result_of(from_global)[0][0, 1] == 3
    monkeypatch.setitem(globals(), "factor", lambda: 4.0)
    assert result_of(from_global)[0][0, 1] == 4
    FACTORS[0] = 5.0
    assert result_of(from_list)[0][0, 1] == 5


def test_a_helper_changed_in_place_is_never_stale():
    def helper(first=2.0, *, second=1.0):
        return first * second * getattr(helper, "third", 1.0)

    function = ac.vector_function(lambda dst, src, spare: scaled(dst, src, helper()))
    assert result_of(function)[0][0, 1] == 2
    helper.__defaults__ = (3.0,)
    assert result_of(function)[0][0, 1] == 3
    helper.__kwdefaults__["second"] = 2.0
    assert result_of(function)[0][0, 1] == 6
    helper.third = 2.0
    assert result_of(function)[0][0, 1] == 12
    helper.__code__ = (lambda first, *, second: helper.third - first).__code__
    assert result_of(function)[0][0, 1] == -1


def test_closures_and_methods_follow_their_variables_within_a_launch():
    def by_closure(dst, src, spare):
        @ac.vector_function
        def one_row():
            scaled(dst[64 * row :], src[64 * row :], row + 1)

        for row in range(3):  # noqa: B007
            one_row()

    class ByMethod:
        @ac.vector_function
        def one_row(self, dst, src):
            scaled(dst, src, self.factor)

        def __call__(self, dst, src, spare):
            for row in range(3):
                self.factor = row + 1
                self.one_row(dst[64 * row :], src[64 * row :])

    for function in (by_closure, ByMethod()):
        assert (result_of(function, rows=3)[0] == ramp(3, 64) * [[1], [2], [3]]).all()


def test_a_counter_passed_in_is_lowered_on_every_call():
    @ac.vector_function
    def fill(dst, counter):
        value, mask = reg.RegTensor(F32), reg.update_mask(F32, counter)
        reg.duplicate(value, 1.0, mask)
        reg.store_align(dst, value, reg.create_mask(F32))

    def rows(dst, src, spare):
        counter = reg.Counter(100)
        for row in range(3):
            fill(dst[64 * row :], counter)

    for _ in range(2):
        assert result_of(rows, rows=3)[0].sum(axis=1).tolist() == [64, 36, 0]


def test_side_effects_happen_on_every_call():
    seen = []
    logged = ac.vector_function(lambda dst, src, spare: seen.append(1) or scaled(dst, src, 2.0))
    assert result_of(logged)[1] == result_of(logged)[1]
    assert seen == [1, 1]


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        (lambda dst, src, spare: scaled(dst, src, 2.0), "unsupported"),
        (ac.vector_function(lambda dst, src, spare: ac.pipe_barrier(ac.PipeID.PIPE_ALL)), "unsupported"),
        (ac.vector_function(lambda dst, src, spare: reg.RegTensor(F32)), "unsupported"),
        (ac.vector_function(lambda dst, src, spare: list(reg.loop(65_536))), "field_overflow"),
        (ac.vector_function(lambda dst, src, spare: [list(reg.loop(9999)) for _ in reg.loop(9999)]), "runaway"),
    ],
)
def test_what_a_vector_function_cannot_do(function, kind):
    with pytest.raises(pm.KernelError) as caught:
        result_of(function)
    assert caught.value.findings[0].kind == kind


class Factor(int):
    pass


class Factors(dict):
    pass


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [(Factor, int), (lambda n: Factors(n=n), lambda factors: factors["n"]), (slice, lambda part: part.stop)],
)
def test_an_argument_built_on_a_built_in_type_keys_the_trace_by_its_contents(wrap, unwrap):
    function = ac.vector_function(lambda dst, src, spare, given: scaled(dst, src, unwrap(given)))
    for factor in (2, 3):
        assert (result_of(function, wrap(factor))[0] == factor * ramp(64)).all()


def test_a_constant_that_comes_to_hide_an_inherited_one_gives_a_new_trace():
    class Defaults:
        FACTOR = 2

    class Settings(Defaults):
        pass

    function = ac.vector_function(lambda dst, src, spare: scaled(dst, src, Settings.FACTOR))
    assert (result_of(function)[0] == 2 * ramp(64)).all()
    Settings.FACTOR = 3
    assert (result_of(function)[0] == 3 * ramp(64)).all()
