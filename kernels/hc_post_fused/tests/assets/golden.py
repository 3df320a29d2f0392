"""What hc_post_fused should give, worked out in float64."""

import numpy as np

__golden__ = {"kernel": {"hc_post_fused": "hc_post_fused_golden"}}


def hc_post_fused_golden(x, residual, post, comb, **kwargs):
    mixed = comb.astype(np.float64).swapaxes(-1, -2) @ residual.astype(np.float64)
    added = post.astype(np.float64)[..., None] * x.astype(np.float64)[..., None, :]
    return (mixed + added).astype(x.dtype)
