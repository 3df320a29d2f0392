"""Each synchronisation is removed in turn, and the checker must agree with a brute-force oracle.

A kernel is a list of steps. The oracle reads that list alone: it draws every ordering as an edge, closes the graph,
and compares the byte sets of all pairs of operations.
"""

from itertools import combinations

import numpy as np
import pytest
from checks.support import ramp
from hypothesis import given, settings
from hypothesis import strategies as st

import perfmodel as pm
from perfmodel import ascendc as ac

WIDTH = 64


def run_steps(x, y, steps):
    pipe, pool = ac.TPipe(), ac.TBuf()
    pipe.init_buffer(pool, 16 * WIDTH * 4)
    ub, x_gm, y_gm = pool.get(ac.float32), ac.GlobalTensor(x), ac.GlobalTensor(y)
    for kind, *operands in steps:
        if kind == "load":
            ac.data_copy(ub[operands[0] :], (y_gm if operands[3] else x_gm)[operands[1] :], operands[2])
        elif kind == "store":
            ac.data_copy(y_gm[operands[0] :], ub[operands[1] :], operands[2])
        elif kind == "compute":
            ac.muls(ub[operands[0] :], ub[operands[1] :], 2.0, WIDTH)
        elif kind == "barrier":
            ac.pipe_barrier(ac.PipeID[f"PIPE_{operands[0]}"])
        else:
            (ac.set_flag if kind == "set" else ac.wait_flag)(ac.HardEvent[f"{operands[0]}_{operands[1]}"], operands[2])


def touched(step):
    """An operation's pipe, and the elements that it reads and writes."""
    kind, to, source, *rest = step

    def elements(space, first):
        return {(space, index) for index in range(first, first + (rest[0] if rest else WIDTH))}

    if kind == "load":
        return "MTE2", elements("y" if rest[1] else "x", source), elements("ub", to)
    return ("V", "MTE3")[kind == "store"], elements("ub", source), elements("y" if kind == "store" else "ub", to)


def has_unordered_conflict(steps):
    is_operation = [step[0] in ("load", "store", "compute") for step in steps]
    pipes = [
        touched(step)[0] if operation else step[2] if step[0] == "wait" else step[1]
        for step, operation in zip(steps, is_operation, strict=True)
    ]
    before = np.zeros((len(steps), len(steps)), bool)
    for a, b in combinations(range(len(steps)), 2):
        if pipes[a] == pipes[b] or "ALL" in (pipes[a], pipes[b]):
            holds_later_work = steps[a][0] in ("wait", "barrier")
            awaits_earlier_work = steps[b][0] in ("set", "barrier")
            before[a, b] = (
                holds_later_work or awaits_earlier_work or (pipes[a] == "V" and is_operation[a] & is_operation[b])
            )
    for flag in {step[1:] for step in steps if step[0] == "set"}:
        sets, waits = ([i for i, step in enumerate(steps) if step == (kind, *flag)] for kind in ("set", "wait"))
        before[sets[: len(waits)], waits[: len(sets)]] = True
    for middle in range(len(steps)):
        before |= before[:, [middle]] & before[[middle], :]
    for a, b in combinations(np.flatnonzero(is_operation), 2):
        (_, reads_a, writes_a), (_, reads_b, writes_b) = touched(steps[a]), touched(steps[b])
        if (writes_a & (reads_b | writes_b) or reads_a & writes_b) and not (before[a, b] or before[b, a]):
            return True
    return False


def kinds_found(kernel, *args):
    try:
        pm.launch(kernel, ramp(16 * WIDTH), ramp(16 * WIDTH), *args, data=False)
    except pm.KernelError as error:
        return {finding.kind for finding in error.findings}
    return set()


def handover(source, target, event_id=0):
    return [("set", source, target, event_id), ("wait", source, target, event_id)]


def ping_pong(tiles):
    steps = [("set", source, target, slot) for slot in (0, 1) for source, target in (("V", "MTE2"), ("MTE3", "V"))]
    for tile in range(tiles):
        slot = tile % 2
        inbox, outbox = slot * WIDTH, (2 + slot) * WIDTH
        steps += [("wait", "V", "MTE2", slot), ("load", inbox, tile * WIDTH, WIDTH, False)]
        steps += [*handover("MTE2", "V", slot), ("wait", "MTE3", "V", slot), ("compute", outbox, inbox)]
        steps += [("set", "V", "MTE2", slot), *handover("V", "MTE3", slot)]
        steps += [("store", tile * WIDTH, outbox, WIDTH), ("set", "MTE3", "V", slot)]
    return steps + [("wait", *step[1:]) for step in steps[:4]]


def in_place_with_barriers(tiles):
    steps = []
    for tile in range(tiles):
        steps += [("load", 0, tile * WIDTH, WIDTH, tile > 0), ("barrier", "MTE2"), ("load", 8, 0, 8, False)]
        steps += [*handover("MTE2", "V"), ("compute", 0, 0), *handover("V", "MTE3")]
        steps += [("store", (tile + 1) * WIDTH, 0, WIDTH), ("barrier", "MTE3"), ("barrier", "ALL")]
    return steps


def removals(steps):
    """The steps without one barrier, or without one set together with the wait that it is paired with."""
    for index, step in enumerate(steps):
        gone = {index}
        if step[0] == "set":
            waits = [i for i, other in enumerate(steps) if other == ("wait", *step[1:])]
            gone.add(waits[steps[:index].count(step)])
        if step[0] in ("set", "barrier"):
            yield tuple(other for i, other in enumerate(steps) if i not in gone)


@pytest.mark.parametrize("steps", [ping_pong(5), in_place_with_barriers(3)], ids=["ping-pong", "in place"])
def test_removing_each_synchronisation_by_hand(steps):
    assert kinds_found(run_steps, tuple(steps)) == set()
    verdicts = [(has_unordered_conflict(mutant), kinds_found(run_steps, mutant)) for mutant in removals(steps)]
    assert {racy for racy, _ in verdicts} == {True, False}
    assert all(kinds == ({"race"} if racy else set()) for racy, kinds in verdicts)


def test_removing_only_a_set_or_only_a_wait_is_always_caught():
    steps = ping_pong(4)
    for index in (index for index, step in enumerate(steps) if step[0] in ("set", "wait")):
        mutant = (*steps[:index], *steps[index + 1 :])
        kinds = kinds_found(run_steps, mutant)
        if steps[index][0] == "set":
            assert "deadlock" in kinds
        else:
            assert "queue_misuse" in kinds
            assert ("race" in kinds) == has_unordered_conflict(mutant)


TILES = 4
HANDOVERS = ("loaded", "scaled", "reuse loaded", "reuse scaled")


def with_queues(x, y, skipped):
    """`skipped` names one hand-over of one tile. A skipped reuse works on the slot that was held two tiles ago."""
    pipe, x_gm, y_gm = ac.TPipe(), ac.GlobalTensor(x), ac.GlobalTensor(y)
    loaded, scaled = ac.TQue(ac.TPosition.VECIN, 1), ac.TQue(ac.TPosition.VECOUT, 1)
    pipe.init_buffer(loaded, 2, WIDTH * 4)
    pipe.init_buffer(scaled, 2, WIDTH * 4)

    def pass_through(queue, tensor, is_skipped):
        if not is_skipped:
            queue.enque(tensor)
            queue.deque(ac.float32)

    def same_bytes(slot):
        return ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, slot * WIDTH * 4, WIDTH)

    for tile in range(TILES):
        if skipped == ("reuse loaded", tile):
            ac.data_copy(same_bytes(tile % 2), x_gm[tile * WIDTH :], WIDTH)
        src = loaded.alloc_tensor(ac.float32)
        if skipped != ("reuse loaded", tile):
            ac.data_copy(src, x_gm[tile * WIDTH :], WIDTH)
        pass_through(loaded, src, skipped == ("loaded", tile))
        if skipped == ("reuse scaled", tile):
            ac.muls(same_bytes(2 + tile % 2), src, 2.0, WIDTH)
        dst = scaled.alloc_tensor(ac.float32)
        if skipped != ("reuse scaled", tile):
            ac.muls(dst, src, 2.0, WIDTH)
        loaded.free_tensor(src)
        pass_through(scaled, dst, skipped == ("scaled", tile))
        ac.data_copy(y_gm[tile * WIDTH :], dst, WIDTH)
        scaled.free_tensor(dst)


def flags_of_queues(skipped):
    """The same kernel as steps, by the vendor's table of what each queue call sets and waits for."""
    steps = []
    for tile in range(TILES):
        slot = tile % 2

        def ordered(name, wait, operation, tile=tile):
            pair = [wait] * (tile >= 2) + [operation]
            return pair[::-1] if skipped == (name, tile) else pair

        steps += ordered(
            "reuse loaded", ("wait", "V", "MTE2", slot), ("load", slot * WIDTH, tile * WIDTH, WIDTH, False)
        )
        steps += handover("MTE2", "V") * (skipped != ("loaded", tile))
        steps += ordered("reuse scaled", ("wait", "MTE3", "V", slot), ("compute", (2 + slot) * WIDTH, slot * WIDTH))
        steps += [("set", "V", "MTE2", slot), *handover("V", "MTE3") * (skipped != ("scaled", tile))]
        steps += [("store", tile * WIDTH, (2 + slot) * WIDTH, WIDTH), ("set", "MTE3", "V", slot)]
    return steps


def test_removing_each_synchronisation_of_queues():
    mutations = [None, *((name, tile) for name in HANDOVERS for tile in range(TILES))]
    racy = [has_unordered_conflict(flags_of_queues(skipped)) for skipped in mutations]
    assert racy.count(False) == 5
    assert [kinds_found(with_queues, skipped) for skipped in mutations] == [{"race"} if r else set() for r in racy]


PIPES = st.sampled_from(["MTE2", "V", "MTE3"])
PLACES, SIZES = st.integers(0, 24).map(lambda block: 8 * block), st.sampled_from([8, 16, 64])
SLOTS = st.integers(0, 3).map(lambda slot: WIDTH * slot)
PIECES = st.one_of(
    st.tuples(st.just("load"), PLACES, PLACES, SIZES, st.booleans()).map(lambda step: [step]),
    st.tuples(st.just("store"), PLACES, PLACES, SIZES).map(lambda step: [step]),
    st.tuples(st.just("compute"), SLOTS, SLOTS).map(lambda step: [step]),
    st.builds(handover, PIPES, PIPES),
    st.builds(handover, PIPES, PIPES),
    st.sampled_from(["MTE2", "MTE3", "ALL"]).map(lambda pipe: [("barrier", pipe)]),
)


@settings(max_examples=300)
@given(st.lists(PIECES, min_size=2, max_size=14))
def test_random_programs_agree_with_the_oracle(pieces):
    steps = tuple(step for piece in pieces for step in piece)
    assert ("race" in kinds_found(run_steps, steps)) == has_unordered_conflict(steps)
