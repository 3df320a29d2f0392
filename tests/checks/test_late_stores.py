"""A store that no barrier orders is a fault, unless the earlier access waits for no result and is ready first."""

import pytest
from checks.support import Event, ramp, scratch, sync

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg


@ac.vector_function
def stores(dst, src, names):
    """Stores the named values to the same bytes. One is a constant, and each of the others is made from `loaded`."""
    values = {name: reg.RegTensor(ac.float32) for name in ("constant", "loaded", "doubled", "tripled")}
    mask = reg.create_mask(ac.float32)
    reg.duplicate(values["constant"], 7.0)
    reg.load_align(values["loaded"], src)
    reg.muls(values["doubled"], values["loaded"], 2.0, mask)
    reg.muls(values["tripled"], values["loaded"], 3.0, mask)
    for name in names.split():
        if name == "barrier":
            reg.local_mem_bar(reg.MemType.VEC_STORE, reg.MemType.VEC_STORE)
        elif name == "load":
            reg.load_align(old := reg.RegTensor(ac.float32), dst)
            reg.store_align(dst + 64, old, mask)
        elif name == "reload":
            reg.load_align(values["loaded"], src)
            reg.muls(values["doubled"], values["loaded"], 2.0, mask)
        else:
            reg.store_align(dst, values[name], mask)


def kernel(x, names):
    src, dst = scratch(64, 128)
    ac.data_copy(src, ac.GlobalTensor(x), 64)
    sync(Event.MTE2_V)
    stores(dst, src, names)


@pytest.mark.parametrize(
    ("names", "severities"),
    [
        ("constant loaded", ["warning"]),
        ("loaded doubled", ["fault"]),
        ("loaded constant", ["fault"]),
        ("doubled loaded", ["fault"]),
        ("doubled tripled", ["fault"]),
        ("constant doubled loaded", ["fault"]),
        ("doubled barrier constant", []),
        ("load reload doubled", ["warning"]),
        ("load reload loaded", ["fault"]),
        ("load constant", ["fault"]),
        ("load tripled", ["fault"]),
    ],
)
def test_two_accesses_to_the_same_bytes(names, severities):
    try:
        findings = pm.launch(kernel, ramp(64), names).findings
    except pm.KernelError as error:
        findings = error.findings
    assert [finding.severity for finding in findings if finding.kind == "race"] == severities
