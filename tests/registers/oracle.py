"""What the instructions should give, worked out slowly and plainly. It shares no code with the model."""

from fractions import Fraction
from functools import cache

import ml_dtypes
import numpy as np

TYPES = {
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    **{f"{sign}{bits}": np.dtype(f"{sign}{bits // 8}").type for sign in "iu" for bits in (8, 16, 32, 64)},
}
FLOATS = ("f16", "bf16", "f32", "e4m3", "e5m2")
INTEGERS = tuple(name for name in TYPES if name not in FLOATS)
FIVE_ROUNDINGS = ("rint", "round", "floor", "ceil", "trunc")


def size_of(name):
    return np.dtype(TYPES[name]).itemsize


def bits_of(array):
    return np.ascontiguousarray(array).view(f"u{array.dtype.itemsize}")


def active(masks, size, byte=0):
    """Masks are rows of 256 booleans. A lane follows the bit of its first byte."""
    return masks[..., byte::size]


def zeroed(results, masks):
    return np.where(active(masks, results.dtype.itemsize), bits_of(results), 0).view(results.dtype)


def exact(array):
    """Floats as f64, and integers as Python's."""
    return array.astype(object if array.dtype.kind in "iu" else np.float64)


def limits(name):
    return (-8, 7) if name == "i4" else (int(np.iinfo(TYPES[name]).min), int(np.iinfo(TYPES[name]).max))


def fit_integers(numbers, name, saturate=False):
    lowest, highest = limits(name)

    def fit(number):
        return min(max(number, lowest), highest) if saturate else (number - lowest) % (highest - lowest + 1) + lowest

    return np.frompyfunc(fit, 1, 1)(numbers).astype(TYPES.get(name, np.int8))


def whole(numbers, rounding):
    """f64 numbers that came from narrower floats, so that adding a half is exact where it matters."""
    if rounding == "round":
        return np.where(np.abs(numbers) > 2**30, numbers, np.copysign(np.floor(np.abs(numbers) + 0.5), numbers))
    return getattr(np, rounding)(numbers)


def float_to_integers(numbers, name, rounding, saturate):
    lowest, highest = limits(name)

    def integer(number):
        return 0 if number != number else highest if number == np.inf else lowest if number == -np.inf else int(number)

    return fit_integers(np.frompyfunc(integer, 1, 1)(whole(numbers, rounding)), name, saturate)


def round_to(numbers, name, rounding="rint", saturate=False, keep_nan=False):
    """f64 numbers in a float format: count in units of the last place, and round the count."""
    info = ml_dtypes.finfo(TYPES[name])
    largest = float(info.max)
    unit = 2.0 ** (np.maximum(np.frexp(numbers)[1] - 1, info.minexp) - info.nmant)
    count = numbers / unit
    if rounding == "odd":
        kept = np.trunc(count)
        rounded = np.where((kept != count) & (kept % 2 == 0), kept + np.sign(count), kept) * unit
    else:
        rounded = whole(count, rounding) * unit
    toward_zero = {"trunc": True, "odd": True, "floor": numbers > 0, "ceil": numbers < 0}.get(rounding, False)
    overflow = np.where(saturate | toward_zero & np.isfinite(numbers), largest, np.inf)
    rounded = np.where(np.abs(rounded) > largest, np.copysign(overflow, numbers), rounded)
    if saturate and not keep_nan:
        rounded = np.where(np.isnan(numbers), 0.0, rounded)
    return rounded.astype(TYPES[name])


def sticky(number):
    """An integer or a fraction as an f64 that rounds to every narrower format as the number itself would."""
    nearest = np.float64(float(number))
    if Fraction(nearest) == number or nearest.view(np.uint64) % 2:
        return nearest
    return np.nextafter(nearest, np.inf if number > Fraction(nearest) else -np.inf)


def multiply_add(a, b, c):
    """a * b + c of f64 arrays, not yet rounded."""

    def one(a, b, c):
        if not np.isfinite([a, b, c]).all():
            return a * b + c
        total = Fraction(a) * Fraction(b) + Fraction(c)
        return sticky(total) if total else a * b + c

    return np.frompyfunc(one, 3, 1)(a, b, c).astype(np.float64)


def flushed(array):
    smallest = float(ml_dtypes.finfo(array.dtype).smallest_normal)
    numbers = exact(array)
    return np.where(np.abs(numbers) < smallest, np.copysign(0.0, numbers), numbers).astype(array.dtype)


def maximum(a, b):
    """NaN wins, and +0 ranks above -0."""
    if a.dtype == object:
        return np.maximum(a, b)
    return np.where(a == b, np.where(np.signbit(a), b, a), np.maximum(a, b))


def minimum(a, b):
    return -maximum(-a, -b)


def quotient(a, b):
    """As C divides. Division by zero gives all ones."""
    return np.frompyfunc(lambda a, b: int(Fraction(a, b)) if b else -1, 2, 1)(a, b)


def tree(lanes, combine, results):
    """Neighbours along the last axis, then neighbouring results, until so many are left."""
    while lanes.shape[-1] > results:
        lanes = combine(lanes[..., 0::2], lanes[..., 1::2])
    return lanes


def padded(lanes, count):
    return np.concatenate([lanes, np.zeros((len(lanes), count - lanes.shape[1]), lanes.dtype)], axis=1)


@cache
def special_values(name):
    if name in INTEGERS:
        lowest, highest = limits(name)
        return fit_integers(np.array([0, 1, -1, 2, 7, lowest, lowest + 1, highest, highest - 1], object), name)
    info = ml_dtypes.finfo(TYPES[name])
    magnitudes = [0, 1, 0.5, 2.5, info.max, info.smallest_normal, info.smallest_subnormal, np.inf, np.nan]
    return np.array([sign * float(number) for number in magnitudes for sign in (1, -1)]).astype(TYPES[name])


def assert_same(actual, expected, what="", ulps=0):
    """Bit for bit, or within `ulps` where both are finite and not zero. All NaNs count as one."""
    actual = actual.view(expected.dtype).reshape(expected.shape)
    agrees = bits_of(actual) == bits_of(expected)
    if expected.dtype.kind not in "iub":
        got, wanted = exact(actual), exact(expected)
        distance = np.abs(bits_of(actual).astype(np.int64) - bits_of(expected))
        agrees |= np.isnan(got) & np.isnan(wanted) | (distance <= ulps) & np.isfinite(got * wanted) & (wanted != 0)
    wrong = np.argwhere(~agrees)
    first = tuple(wrong[0].tolist()) if len(wrong) else ()
    assert not len(wrong), f"{what}: {len(wrong)} differ, first at {first}: {actual[first]} for {expected[first]}"
