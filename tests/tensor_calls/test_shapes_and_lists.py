"""Shapes on tensors, and lists of tensors."""

import numpy as np
import pytest
from tensor_calls.harness import ALL, on_ub, refused

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import c


def test_a_tensor_keeps_its_shape():
    def body(tensor):
        tensor.set_shape_info(ac.ShapeInfo((2, 4), (2, 3)))
        info = tensor.get_shape_info()
        tensor.set_value(0, ac.get_shape_size(info))
        tensor.set_value(1, info.original_shape(1))

    result = np.zeros(8, np.int32)
    on_ub(body, result)
    assert result[:2].tolist() == [8, 3]
    refused("unsupported", "set_shape_info", lambda tensor: tensor.get_shape_info(), result)


def test_each_core_takes_one_tensor_of_a_list():
    def kernel(y, *xs):
        desc, local = ac.TensorDesc(ac.float32), ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, 0, 32)
        desc.set_shape_addr([0, 0])
        ac.ListTensorDesc(xs).get_desc(desc, ac.get_block_idx())
        last_row = (desc.get_shape(0) - 1) * desc.get_shape(desc.get_dim() - 1)
        ac.data_copy(local, desc.get_data_obj()[last_row:], 8)
        ac.pipe_barrier(ALL)
        ac.data_copy(ac.GlobalTensor(y)[8 * desc.get_index() :], local, 8)

    xs, y = [np.arange(8 * rows, dtype=np.float32).reshape(rows, 8) for rows in (3, 1)], np.zeros((3, 8), np.float32)
    pm.launch(kernel, y, *xs, cores=2)
    np.testing.assert_array_equal(y[:2], [x[-1] for x in xs])
    with pytest.raises(pm.KernelError, match="tensor 2 is asked of a list of 2"):
        pm.launch(kernel, y, *xs, cores=3)


def test_a_truth_value_may_differ_by_core():
    def kernel(y):
        core = ac.get_block_idx()
        ac.GlobalTensor(y).set_value(16 * core, 5 + c.boolean(2 * core))

    pm.launch(kernel, y := np.zeros((3, 16), np.int32), cores=3)
    assert y[:, 0].tolist() == [5, 6, 6]
