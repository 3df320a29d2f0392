"""What the 910B's memory charges for shared lines and partial blocks, and the 950's does not."""

import tomllib

import numpy as np
import pytest

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.model.device.loading import FILES

DEVICE = pm.load_device("910b")
GM = np.zeros(1 << 16, np.uint8)


def cycles(kernel, *arguments, device="910b", l2_start="inputs", **options):
    return pm.launch(kernel, GM, *arguments, device=device, data=False, l2_start=l2_start, **options).timeline.cycles


def tile():
    return ac.LocalTensor(ac.uint8, ac.TPosition.VECCALC, 0, 1 << 15)


def load(x, step):
    ac.data_copy(tile(), ac.GlobalTensor(x)[ac.get_block_idx() * step :], 32)


def read(x, step):
    ac.GlobalTensor(x).get_value(ac.get_block_idx() * step)


def store(x, length):
    ac.duplicate(tile().reinterpret_cast(ac.float16), 0, 1024)
    ac.pipe_barrier(ac.PipeID.PIPE_ALL)
    ac.data_copy_pad(ac.GlobalTensor(x), tile(), ac.DataCopyExtParams(20, length, 0, 1024 - length))


@pytest.mark.parametrize("kernel", [load, read])
def test_cores_that_load_from_one_line_take_turns(kernel):
    def extra(device):
        return cycles(kernel, 32, cores=8, device=device) - cycles(kernel, 512, cores=8, device=device)

    assert extra("910b") == pytest.approx(7 * DEVICE.memory.shared_load_cycles)
    assert extra("950pr") == pytest.approx(0)


def test_a_burst_that_ends_inside_a_block_holds_the_store_pipe():
    copies = DEVICE.copies
    assert cycles(store, 62) - cycles(store, 64) == pytest.approx(20 * copies.ragged_store_cycles)
    missing = cycles(store, 62, l2_start="empty") - cycles(store, 64, l2_start="empty")
    assert missing == pytest.approx(20 * (copies.ragged_store_cycles + copies.ragged_miss_cycles))
    assert cycles(store, 62, device="950pr") == cycles(store, 64, device="950pr")


def test_cold_code_costs_more_with_each_core():
    one, nine = (cycles(load, 512, cores=n) - cycles(load, 512, cores=n, code_start="warm") for n in (1, 9))
    assert nine - one == pytest.approx(8 * DEVICE.launch.cold_cycles_per_core)


def test_the_910b_inherits_no_figure_that_a_fit_of_the_950_moves():
    own = tomllib.loads((FILES / "910b.toml").read_text(encoding="utf-8"))
    for key, figure in DEVICE.figures.items():
        table, _, name = key.partition(".")
        if table in ("memory", "copies", "scalar", "launch", "sync", "accuracy") and name not in own[table]:
            assert figure.basis == "documented", key
