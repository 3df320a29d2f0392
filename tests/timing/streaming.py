"""Real kernels to time."""

import numpy as np
from hypothesis import strategies as st

import perfmodel as pm
from perfmodel import ascendc as ac


def stream(x, y, count, tile, buffers, calls):
    """Tiles go round-robin to the cores, so their number and the last one's length differ between cores."""
    x_gm, y_gm = ac.GlobalTensor(x), ac.GlobalTensor(y)
    pipe = ac.TPipe()
    inbox, outbox = ac.TQue(ac.TPosition.VECIN, 1), ac.TQue(ac.TPosition.VECOUT, 1)
    pipe.init_buffer(inbox, buffers, tile * 4)
    pipe.init_buffer(outbox, buffers, tile * 4)
    for offset in range(ac.get_block_idx() * tile, count, ac.get_block_num() * tile):
        length = min(tile, count - offset)
        src = inbox.alloc_tensor(ac.float32)
        ac.data_copy_pad(src, x_gm[offset:], ac.DataCopyExtParams(1, length * 4))
        inbox.enque(src)
        src, dst = inbox.deque(ac.float32), outbox.alloc_tensor(ac.float32)
        for _ in range(calls):
            ac.muls(dst, src, 2.0, length)
        inbox.free_tensor(src)
        outbox.enque(dst)
        dst = outbox.deque(ac.float32)
        ac.data_copy_pad(y_gm[offset:], dst, ac.DataCopyExtParams(1, length * 4))
        outbox.free_tensor(dst)


def run_stream(count, tile, buffers=2, calls=1, data=False, **options):
    x, y = np.zeros(count, np.float32), np.empty(count, np.float32)
    return pm.launch(stream, x, y, count, tile, buffers, calls, data=data, **options)


_conditions = {
    "buffers": st.integers(1, 2),
    "cores": st.sampled_from([1, 3, 17, 40, 64]),
    "device": st.sampled_from(["950pr", "950dt"]),
    "l2_start": st.sampled_from(["streaming", "empty", "inputs"]),
    "first_launch": st.booleans(),
}


@st.composite
def streams(draw):
    settings = draw(st.fixed_dictionaries({**_conditions, "buffers": st.integers(1, 3), "calls": st.integers(1, 5)}))
    tile = draw(st.sampled_from([40, 1000, 4096, 8192]))
    return {
        **settings,
        "tile": tile,
        "count": draw(st.integers(1, 9 * settings["cores"])) * tile - draw(st.integers(0, 9)),
    }


hc_posts = st.fixed_dictionaries(
    {
        **_conditions,
        "tokens": st.integers(1, 200),
        "d": st.sampled_from([256, 1088, 4096]),
        "tile": st.sampled_from([1024, 4096]),
    }
)
kernels = streams() | hc_posts


def run(settings, data=False):
    if "tokens" in settings:
        return pm.run("hc_post", data=data, verify=False, **settings)
    return run_stream(data=data, **settings)
