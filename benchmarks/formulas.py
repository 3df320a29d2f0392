"""The NumPy that each kernel is timed against: values alone, in float32, on one thread."""

import numpy as np


def hc_post(x, residual, post, comb):
    """R: with matmul, four tokens at a time."""
    y = np.empty_like(residual)
    streams, scaled, total = (np.empty((4, *residual.shape[1:]), np.float32) for _ in range(3))
    for first in range(0, len(x), 4):
        block, count = slice(first, first + 4), min(4, len(x) - first)
        streams[:count] = residual[block]
        np.matmul(comb[block].transpose(0, 2, 1), streams[:count], out=total[:count])
        total[:count] += np.multiply(post[block, :, None], x[block, None].astype(np.float32), out=scaled[:count])
        y[block] = total[:count]
    return y


def softmax(x):
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def rms_norm(x, weight):
    return x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + np.float32(1e-6)) * weight


def swiglu(x):
    gate, up = np.split(x, 2, axis=-1)
    return gate / (1 + np.exp(-gate)) * up


def gelu(x):
    """The tanh form, since NumPy has no erf."""
    return 0.5 * x * (1 + np.tanh(0.7978846 * (x + 0.044715 * x * x * x)))


FORMULAS = {
    "hc_post": hc_post,
    "hc_post_fused": hc_post,
    "binary": np.add,
    "log": np.log,
    "col_expand_expdif": lambda src0, src1: np.exp(src0 - src1),
    "softmax": softmax,
    "rms_norm": rms_norm,
    "swiglu": swiglu,
    "gelu": gelu,
}
