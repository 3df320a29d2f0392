"""Random graphs of tasks on several cores. Two tasks on one buffer race unless a path of flags leads between them."""

from typing import NamedTuple

from checks.test_polled_flags import ALL, LINE, WAYS, G, N, await_flag, complaints, raise_flag, store_data, tiles, zeros
from hypothesis import given, settings
from hypothesis import strategies as st

import perfmodel as pm
from perfmodel import ascendc as ac

CORES, MOST_TASKS = 4, 7


class Task(NamedTuple):
    core: int
    buffer: int
    writes: bool
    after: set[int]
    signals_by: str
    waits_by: str


@st.composite
def task_lists(draw):
    def task(number):
        after = st.sets(st.integers(0, number - 1)) if number else st.just(set())
        ways = st.sampled_from(WAYS), st.sampled_from([*WAYS, "ib_wait"])
        return st.builds(Task, st.integers(0, CORES - 1), st.integers(0, 1), st.booleans(), after, *ways)

    return [draw(task(number)) for number in range(draw(st.integers(2, MOST_TASKS)))]


def kernel(flags, data, workspace, tasks):
    tile, mine, theirs = tiles()
    for number, task in enumerate(tasks):
        if task.core != ac.get_block_idx():
            continue
        for earlier in task.after:
            if task.waits_by == "ib_wait":
                ac.ib_wait(G(workspace), theirs, 0, earlier * MOST_TASKS + number)
            else:
                await_flag(task.waits_by, G(flags)[LINE * earlier], theirs)
        part = G(data)[task.buffer * N]
        store_data(tile, part, number + 1) if task.writes else ac.data_copy(tile, part, N)
        ac.pipe_barrier(ALL)
        raise_flag(task.signals_by, G(flags)[LINE * number], mine)
        ac.pipe_barrier(ALL)
        for later, other in enumerate(tasks):
            if number in other.after and other.waits_by == "ib_wait":
                ac.ib_set(G(workspace), theirs, 0, number * MOST_TASKS + later)


def has_race(tasks):
    ancestors = []
    for number, task in enumerate(tasks):
        parents = task.after | {earlier for earlier in range(number) if tasks[earlier].core == task.core}
        ancestors.append(parents.union(*(ancestors[parent] for parent in parents)))
    return any(
        other.buffer == task.buffer and (other.writes or task.writes) and earlier not in ancestors[number]
        for number, task in enumerate(tasks)
        for earlier, other in enumerate(tasks[:number])
    )


@settings(max_examples=80, deadline=None, derandomize=True)
@given(task_lists())
def test_exactly_the_tasks_with_no_path_between_them_race(tasks):
    arrays = zeros(LINE * MOST_TASKS), zeros(2 * N), zeros(8 * CORES * MOST_TASKS**2)
    try:
        findings = complaints(pm.launch(kernel, *arrays, tasks, cores=CORES))
    except pm.KernelError as error:
        findings = error.findings
    assert {finding.kind for finding in findings} == ({"race"} if has_race(tasks) else set())
