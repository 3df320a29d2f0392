"""Other ways to say a kernel, and the slips that must not pass for one."""

import numpy as np
import pytest
from checks.support import ramp

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.engine.source import user_error

GM, VECIN, VECOUT = ac.TPosition.GM, ac.TPosition.VECIN, ac.TPosition.VECOUT


@ac.jit
def double_in_place(x: ac.GlobalAddress, tiles: ac.ConstExpr[int], first_step, first_wait):
    pipe, queue = ac.TPipe(), ac.TQueBind(VECIN, VECOUT, 1)
    pipe.init_buffer(queue, 2, 256)
    for offset in range(0, 64 * tiles, 64):
        tile = queue.alloc_tensor(ac.float32)
        ac.data_copy(tile, ac.GlobalTensor(x)[offset:], 64)
        queue.enque(tile, *first_step)
        tile = queue.deque(ac.float32, *first_wait)
        ac.muls(tile, tile, 2.0, 64)
        queue.enque(tile, VECOUT, GM)
        ac.data_copy(ac.GlobalTensor(x)[offset:], queue.deque(ac.float32, VECOUT, GM), 64)
        queue.free_tensor(tile)


def test_a_bound_queue_computes_in_place_when_each_step_is_named():
    x = ramp(20 * 64)
    pm.launch(double_in_place, x, 20, (GM, VECIN), (GM, VECIN))
    assert (x == 2 * ramp(20 * 64)).all()


@pytest.mark.parametrize(
    ("step", "device", "kind"),
    [((), "950pr", "race"), ((GM, VECIN), "950pr", "race"), ((GM, VECIN), "l300", "queue_misuse")],
)
def test_a_bound_queue_does_not_order_vector_work_by_itself(step, device, kind):
    with pytest.raises(pm.KernelError) as caught:
        pm.launch(double_in_place, ramp(64), 1, step, (), device=device)
    assert caught.value.findings[0].kind == kind


def test_the_kernel_marker_takes_options():
    assert ac.jit(always_compile=True)(print) is print


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        (lambda: ac.set_flag("MTE2_V", 0), "HardEvent"),
        (lambda: ac.wait_flag(ac.PipeID.PIPE_V, 0), "HardEvent"),
        (lambda: ac.pipe_barrier(ac.HardEvent.MTE2_V), "PipeID"),
        (lambda: ac.DataCopyPadExtParams(True, 0, 5, 0), "type first"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named_at_the_kernels_line(slip, words):
    with pytest.raises(TypeError, match=words) as caught:
        pm.launch(slip)
    assert {place.rpartition(":")[0] for place in user_error(caught.value).locations} == {__file__}


def hc_post_inputs(**shapes):
    shapes = {"x": (2, 3, 64), "residual": (2, 3, 4, 64), "post": (2, 3, 4), "comb": (2, 3, 4, 4)} | shapes
    return {name: np.ones(shape, np.float16) for name, shape in shapes.items()}


@pytest.mark.parametrize(
    ("name", "inputs", "words"),
    [
        ("hc_post", hc_post_inputs(post=(3, 2, 4)), "leading axes differ"),
        ("hc_post", hc_post_inputs(residual=(2, 3, 64, 4)), r"'residual' has shape \(2, 3, 64, 4\)"),
        ("binary", {"src0": ramp(2, 3), "src1": ramp(3, 2)}, "leading axes differ"),
    ],
)
def test_transposed_inputs_are_refused(name, inputs, words):
    with pytest.raises(pm.InputError, match=words):
        pm.run(name, inputs=inputs)


def test_leading_axes_may_be_flat_in_some_inputs():
    assert pm.run("hc_post", inputs=hc_post_inputs(post=(6, 4))).outputs["y"].shape == (2, 3, 4, 64)


def test_verify_is_true_or_false():
    with pytest.raises(pm.InputError, match="verify"):
        pm.run("hc_post", tokens=1, verify="no")


def test_a_reference_that_cannot_take_the_inputs_is_bad_input():
    @pm.workload
    def misnamed(device):
        tensors = (pm.Input("x", (1,), ac.float32), pm.InOut("y", (1,), ac.float32))
        return pm.Job(lambda x, y: None, tensors, reference=lambda a, b: b)

    with pytest.raises(pm.InputError, match=r"by name \(x, y\)"):
        pm.run(misnamed)


def test_tensors_take_the_keywords_of_pyasc():
    def kernel(x, y):
        source, target = ac.GlobalTensor(), ac.GlobalTensor()
        source.set_global_buffer(buffer=x, buffer_size=8)
        target.set_global_buffer(buffer=y)
        source.set_l2_cache_hint(mode=ac.CacheMode.CACHE_MODE_DISABLE, rw_mode=ac.CacheRwMode.READ)
        whole, view = ac.LocalTensor(dtype=ac.float32, addr=64, tile_size=16), ac.LocalTensor(ac.uint8)
        view.set_addr_with_offset(src=whole, offset=8)
        assert (view.address, view.get_length()) == (96, 32)
        target.set_value(offset=0, value=source.get_value(offset=1) + source.get_value(index=2))

    pm.launch(kernel, np.arange(8, dtype=np.float32), y := np.zeros(1, np.float32))
    assert y[0] == 3


def test_a_method_that_tensors_lack_is_refused_by_name():
    with pytest.raises(pm.KernelError, match=r"unsupported.*LocalTensor\.to_file"):
        pm.launch(lambda: ac.LocalTensor(ac.float32).to_file("x"))


def test_merging_takes_both_argument_lists_of_pyasc():
    def kernel(y):
        dst, src = (ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, address, 16) for address in (0, 64))
        ac.duplicate(src, 1, 8)
        ac.duplicate(src[8], 2, 8)
        lists = ac.MrgSortSrcList(ac.float32, src, src[8])
        ac.mrg_sort(dst, sort_list=lists, params=ac.MrgSort4Info([1, 1, 0, 0], valid_bit=3))
        ac.mrg_sort(dst[8], lists, [1, 3, 0, 0], [0] * 4, valid_bit=3, repeat_time=1)
        ac.pipe_barrier(ac.PipeID.PIPE_ALL)
        ac.data_copy_pad(ac.GlobalTensor(y), dst, ac.DataCopyParams(2, 16))

    pm.launch(kernel, y := np.zeros(8, np.float32))
    assert y[::2].tolist() == [2, 1, 2, 2]
