"""Shared by the tests of faulty kernels and their repaired twins."""

import linecache

import numpy as np
import pytest

import perfmodel as pm
from perfmodel import ascendc as ac

Event = ac.HardEvent


def sync(event, event_id=0):
    ac.set_flag(event, event_id)
    ac.wait_flag(event, event_id)


def scratch(*sizes, dtype=ac.float32):
    pipe, buffers = ac.TPipe(), [ac.TBuf() for _ in sizes]
    for buffer, size in zip(buffers, sizes, strict=True):
        pipe.init_buffer(buffer, size * dtype.size)
    return [buffer.get(dtype) for buffer in buffers]


def ramp(*shape, dtype=np.float32):
    return np.arange(np.prod(shape), dtype=dtype).reshape(shape)


def marks(finding):
    """The words of the `# at: word` comments on the lines that a finding points at."""
    lines = (linecache.getline(*_split(location)) for location in finding.locations)
    return {word for line in lines for word in line.partition("# at: ")[2].split()}


def _split(location):
    file, _, line = location.rpartition(":")
    return file, int(line)


def finding_of(kind, kernel, *args, at, says=(), **options):
    """Runs `kernel(*args, repaired)` both ways. The twin is clean; the original has one finding of this kind."""
    assert [f for f in pm.launch(kernel, *args, True, **options).reported if f.kind != "assumed_timing"] == []
    with pytest.raises(pm.KernelError) as caught:
        pm.launch(kernel, *args, False, **options)
    found = [f for f in caught.value.findings if f.kind == kind and marks(f) >= set(at.split())]
    assert len(found) == 1, caught.value
    assert found[0].message.startswith("core")
    for words in says:
        assert words in found[0].message
    return found[0]
