"""Torch tensors work wherever arrays do. Each test runs on a stand-in, and on torch itself if it is installed."""

import sys
from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest

import perfmodel as pm
from perfmodel import ascendc as ac

X = np.arange(-32, 32, dtype=np.float32).reshape(8, 8)


class StandInType(str):
    """It prints as torch's types do."""


class StandInDevice(str):
    type = property(str)


class StandInTensor:
    """Like torch, it gives NumPy neither a small float nor a tensor that needs gradients."""

    def __init__(self, array, requires_grad=False, device="cpu"):
        self._array, self._requires_grad = array, requires_grad
        self.dtype, self.device = StandInType(f"torch.{array.dtype.name}"), StandInDevice(device)

    def detach(self):
        return StandInTensor(self._array)

    resolve_conj = resolve_neg = detach

    def view(self, dtype):
        return StandInTensor(self._array.view(dtype.removeprefix("torch.")), self._requires_grad)

    def numpy(self):
        assert not self._requires_grad and self._array.dtype.kind in "iufc"
        return self._array


@pytest.fixture(params=["stand-in", "torch"])
def tensor(request, monkeypatch):
    """Makes a tensor that shares an array's memory."""
    if request.param == "stand-in":
        types = {name: StandInType(f"torch.{name}") for name in ("int8", "int16", "int32", "int64")}
        monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=StandInTensor, dtype=StandInType, **types))
        return StandInTensor
    torch = pytest.importorskip("torch")

    def of(array, requires_grad=False, device="cpu"):
        bits = torch.from_numpy(array.view(f"i{array.itemsize}"))
        return bits.view(getattr(torch, array.dtype.name)).to(device).requires_grad_(requires_grad)

    return of


def copy(x, y):
    source, target = ac.GlobalTensor(x), ac.GlobalTensor(y)
    assert source.dtype is target.dtype
    ac.data_copy(ub := ac.LocalTensor(source.dtype, ac.TPosition.VECCALC, 0, 64), source, 64)
    ac.pipe_barrier(ac.PipeID.PIPE_ALL)
    ac.data_copy(target, ub, 64)


@pytest.mark.parametrize("name", ["float32", "int16", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_launch_reads_and_writes_strided_tensors_in_place(tensor, name):
    x = X.astype(getattr(ml_dtypes, name, name))
    y = np.zeros((8, 16), x.dtype)
    run = pm.launch(copy, tensor(x.T, requires_grad=name == "bfloat16"), tensor(y[:, ::2]))
    assert y[:, ::2].tobytes() == x.T.tobytes() and not y[:, 1::2].astype(float).any()
    assert run.arrays[0].dtype.dtype == x.dtype


def test_a_tensor_that_is_given_twice_is_one_array(tensor):
    assert len(pm.launch(copy, same := tensor(X.copy()), same).arrays) == 1


def test_a_workload_takes_tensors_as_inputs_goldens_references_and_types(tensor):
    @pm.workload
    def copying(device, shift: int = 0):
        dtype = tensor(X).dtype
        tensors = pm.Input("x", (8, 8), dtype, values=lambda rng, shape: tensor(X)), pm.Output("y", (8, 8), dtype)
        return pm.Job(copy, tensors, reference=lambda x: tensor(x + shift, requires_grad=True))

    np.testing.assert_array_equal(pm.run(copying).outputs["y"], X)
    assert pm.run(copying, inputs={"x": tensor(X.T)}, golden={"y": tensor(X.T)}).verified
    table = pm.sweep(copying, inputs={"x": tensor(X)}, shift=tensor(np.arange(2)), data=True, workers=0)
    assert table.verified.tolist() == [True, False]


def test_assert_close_compares_tensors(tensor):
    rounded = tensor(X.astype(ml_dtypes.bfloat16), requires_grad=True)
    assert pm.testing.assert_close(rounded, tensor(X)).passed
    with pytest.raises(pm.testing.Mismatch):
        pm.testing.assert_close(rounded, tensor(X + 1))


def test_a_tensor_on_another_device_is_refused_by_name(tensor):
    with pytest.raises(pm.InputError, match=r"'y' is a torch tensor on the device 'meta'.*\.cpu\(\)"):
        pm.launch(copy, X, tensor(X, device="meta"))


def test_a_tensor_and_its_views_keep_their_address_in_a_sequence():
    torch = pytest.importorskip("torch")
    sequence, x, y = pm.LaunchSequence(), torch.ones(128, dtype=torch.bfloat16), torch.zeros(64, dtype=torch.bfloat16)
    first, second = (sequence.launch(copy, part, y).arrays for part in (x, x[64:]))
    assert (second[0].base - first[0].base, second[1].base) == (128, first[1].base) and bool((y == 1).all())


def test_an_operator_takes_tensors(tensor):
    folder = Path(__file__).parents[1] / "operators/library/math/scale_add"
    expected = pm.run(folder, inputs={"x": X.T.copy()}, verify=False).outputs
    for given in ({"inputs": {"x": tensor(X.T, requires_grad=True)}}, {"x": tensor(X.T)}):
        assert pm.run(folder, **given, golden={name: tensor(values) for name, values in expected.items()}).verified
