"""A forgotten, extra or misspelt argument is explained in the kernel language's terms."""

from typing import get_type_hints

import numpy as np
import pytest

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.api.wrong_calls import callees_of_the_language
from perfmodel.ascendc import reg

X = np.zeros(64, np.float32)


@ac.vector_function
def in_registers(pointer, call):
    call(pointer, reg.RegTensor(ac.float32), reg.create_mask(ac.float32))


def exp(dst, src):
    """The user's own, with the name of a call."""


CALLS = {
    "add lacks an argument: nothing is left for 'src1'. It is called as add(dst, src0, src1, [count,": (
        lambda ub, gm: ac.add(ub, ub)
    ),
    "add takes a LocalTensor as 'src1', not 64.": lambda ub, gm: ac.add(ub, ub, 64),
    "exp takes a number as 'count', not a LocalTensor.": lambda ub, gm: ac.exp(ub, ub, ub, 64),
    "muls has no argument 'cont'; did you mean 'count'?": lambda ub, gm: ac.muls(ub, ub, 2.0, cont=64),
    "data_copy lacks an argument, probably 'count'.": lambda ub, gm: ac.data_copy(ub, gm),
    "data_copy_pad takes a DataCopyExtParams or a DataCopyParams": lambda ub, gm: ac.data_copy_pad(ub, gm, 64),
    "get_value is given too many arguments. It is called as get_value(index)": lambda ub, gm: ub.get_value(1, 2),
    "reg.sub lacks an argument: nothing is left for 'mask'.": (
        lambda ub, gm: in_registers(ub, lambda pointer, data, mask: reg.sub(data, data, data))
    ),
    "in_registers lacks an argument: nothing is left for 'call'.": lambda ub, gm: in_registers(ub),
    "exp() missing 1 required positional argument: 'src'": lambda ub, gm: exp(ub),
}


def kernel(x, call):
    call(ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, 0, 64), ac.GlobalTensor(x))


@pytest.mark.parametrize("message", CALLS)
def test_the_message_names_the_call_and_the_traceback_its_line(message):
    with pytest.raises(TypeError) as raised:
        pm.launch(kernel, X, CALLS[message], cores=2)
    assert str(raised.value).startswith(message) and raised.value.__notes__ == ["raised by the kernel on core 0"]
    assert "<lambda>" in [entry.name for entry in raised.traceback]


def test_every_call_has_annotations_that_can_be_read():
    assert all(isinstance(get_type_hints(callee.function), dict) for callee in callees_of_the_language(False))


def test_a_kernels_own_arguments_are_checked_before_it_starts():
    with pytest.raises(pm.InputError, match="'call' is an argument of kernel, and launch takes those only in order"):
        pm.launch(kernel, X, call=print)
    with pytest.raises(pm.InputError, match=r"do not fit kernel\(x, call\): missing a required argument: 'call'"):
        pm.run(pm.workload(lambda device: pm.Job(kernel, [pm.Input("x", (64,), ac.float32)])))
