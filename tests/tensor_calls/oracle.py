"""What each call should give, in plain NumPy. It shares no code with the model."""

import ml_dtypes
import numpy as np
from tensor_calls.harness import is_float

WHOLE = {
    "rint": np.rint,
    "round": lambda x: np.copysign(np.floor(np.abs(x) + 0.5), x),
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "odd": lambda x: np.trunc(x) + np.sign(x) * ((x != np.trunc(x)) & (np.trunc(x) % 2 == 0)),
}


def wide(values):
    return np.asarray(values).astype(np.float32).astype(np.float64)


def rounded(exact, dtype, mode="rint"):
    """Doubles, rounded once to a float type."""
    info = ml_dtypes.finfo(dtype)
    step = 2.0 ** (np.maximum(np.frexp(exact)[1] - 1, info.minexp) - info.nmant)
    result = np.where(np.isfinite(exact), WHOLE[mode](exact / step) * step, exact)
    inward = {"trunc": True, "odd": True, "floor": exact > 0, "ceil": exact < 0}.get(mode, False)
    beyond = np.copysign(np.where(inward & np.isfinite(exact), float(info.max), np.inf), exact)
    return np.where(np.abs(result) > float(info.max), beyond, result).astype(np.float32).astype(dtype)


def flushed(values):
    return np.where(np.abs(wide(values)) < ml_dtypes.finfo(values.dtype).tiny, values * values.dtype.type(0), values)


def exact(formula):
    """Floats are computed in doubles and rounded once; integers wrap."""

    def apply(*operands):
        dtype = operands[0].dtype
        return rounded(formula(*map(wide, operands)), dtype) if is_float(dtype) else formula(*operands)

    return apply


def flushing(formula):
    return lambda *operands: flushed(exact(formula)(*map(flushed, operands)))


def _larger(a, b):
    return np.where((a == b) & np.signbit(a), b, np.where(a == b, a, np.maximum(a, b)))


def _smaller(a, b):
    return np.where((a == b) & np.signbit(b), b, np.where(a == b, a, np.minimum(a, b)))


add, sub, mul = exact(np.add), exact(np.subtract), exact(np.multiply)
larger, smaller, fma = exact(_larger), exact(_smaller), exact(lambda c, a, b: a * b + c)
exp, log, sqrt = flushing(np.exp), flushing(np.log), flushing(np.sqrt)


def div(a, b):
    if is_float(a.dtype):
        return flushing(np.divide)(a, b)
    quotients = [
        abs(x) // abs(y) * (-1 if (x < 0) != (y < 0) else 1) for x, y in zip(a.tolist(), b.tolist(), strict=True)
    ]
    return np.array(quotients, a.dtype)


def relu(a):
    return larger(a, np.zeros_like(a))


def axpy(dst, a, k):
    if a.dtype == dst.dtype != ml_dtypes.bfloat16:
        return fma(dst, a, k)
    return add(mul(a.astype(dst.dtype), k.astype(dst.dtype)), dst)


def leaky(a, slope):
    return np.where(wide(a) > 0, a, mul(a, slope))


DEQ_SCALE = 2.0**-17 * 1.375


def add_deq_relu(dst, a, b):
    return rounded(wide(relu(mul((a + b).astype(np.float32), np.float32([DEQ_SCALE])))), np.float16)


BINARY = {
    "add": lambda dst, a, b: add(a, b),
    "sub": lambda dst, a, b: sub(a, b),
    "mul": lambda dst, a, b: mul(a, b),
    "div": lambda dst, a, b: div(a, b),
    "max": lambda dst, a, b: larger(a, b),
    "min": lambda dst, a, b: smaller(a, b),
    "bitwise_and": lambda dst, a, b: a & b,
    "bitwise_or": lambda dst, a, b: a | b,
    "mul_add_dst": fma,
    "fused_mul_add": lambda dst, a, b: fma(b, a, dst),
    "fused_mul_add_relu": lambda dst, a, b: relu(fma(b, a, dst)),
    "add_relu": lambda dst, a, b: relu(add(a, b)),
    "sub_relu": lambda dst, a, b: relu(sub(a, b)),
    "add_deq_relu": add_deq_relu,
    "abs_sub": lambda dst, a, b: np.abs(sub(a, b)),
    "exp_sub": lambda dst, a, b: exp(sub(a.astype(np.float32), b.astype(np.float32))),
    "prelu": lambda dst, a, b: leaky(a, b),
}
WITH_SCALAR = {
    **{f"{name}s": BINARY[name] for name in ("add", "sub", "mul", "div", "max", "min")},
    "ands": BINARY["bitwise_and"],
    "ors": BINARY["bitwise_or"],
    "leaky_relu": BINARY["prelu"],
    "shift_left": lambda dst, a, count: a << count,
    "shift_right": lambda dst, a, count: a >> count,
    "axpy": axpy,
}
UNARY = {
    "exp": lambda dst, a: exp(a),
    "ln": lambda dst, a: log(a),
    "sqrt": lambda dst, a: sqrt(a),
    "rsqrt": lambda dst, a: np.where(a < 0, sqrt(a), div(np.ones_like(a), sqrt(a))),
    "reciprocal": lambda dst, a: div(np.ones_like(a), a),
    "abs": lambda dst, a: np.abs(a),
    "neg": lambda dst, a: -a,
    "relu": lambda dst, a: relu(a),
    "bitwise_not": lambda dst, a: (~a.view(np.uint8)).view(a.dtype),
}
WITHIN_ONE_ULP = ("div", "divs", "exp", "ln", "sqrt", "rsqrt", "reciprocal", "exp_sub")


def cast(values, dtype, mode):
    """With the control register as a kernel finds it: integers saturate and floats overflow."""
    if is_float(dtype):
        numbers = wide(values) if is_float(values.dtype) else values.astype(np.float64)
        return WHOLE[mode](numbers).astype(dtype) if values.dtype == dtype else rounded(numbers, dtype, mode)
    info = np.iinfo(dtype)
    numbers = np.nan_to_num(WHOLE[mode](wide(values))) if is_float(values.dtype) else values
    return np.array([min(max(int(number), info.min), info.max) for number in numbers.tolist()], dtype)


def tree_sum(lanes):
    """Along the last axis: neighbours first, rounding at every node."""
    while lanes.shape[-1] > 1:
        lanes = lanes[..., ::2] + lanes[..., 1::2]
    return lanes[..., 0]


def by_register(values):
    lanes = 256 // values.itemsize
    return np.concatenate([values, np.zeros(-values.size % lanes, values.dtype)]).reshape(-1, lanes)


def library_sum(values):
    match list(by_register(values)):
        case [a, b]:
            values = a + b
        case [a, b, c]:
            values = a + b + c
        case [a, b, c, d]:
            values = (a + b) + (c + d)
    while values.size > 1:
        values = tree_sum(by_register(values))
    return values[0]
