import numpy as np
import pytest
from tensor_calls import oracle
from tensor_calls.harness import assert_same, is_float, numpy_type, on_ub, random_values, refused
from tensor_calls.layouts import seeded, signatures

from perfmodel.ascendc import pto

FORMULAS = {name: oracle.BINARY[name] for name in ("add", "sub", "mul", "div", "max", "min")}
FORMULAS["expdif"] = lambda dst, a, b: oracle.exp(oracle.sub(a, b))


def check(name, dtype, capacity, valid, swapped, dynamic=False):
    rng, (rows, cols), (valid_rows, valid_cols) = seeded(name, dtype, capacity), capacity, valid
    shapes = capacity, (rows + 1, cols + 16), (2, cols + 32)
    dst, full, row = (random_values(rng, numpy_type(dtype), np.prod(shape)).reshape(shape) for shape in shapes)
    if not is_float(dst.dtype):
        full[np.isin(full, [0, -1])] = row[np.isin(row, [0, -1])] = 3
    region = np.s_[:valid_rows, :valid_cols]
    operands = full[region].ravel(), np.tile(row[0, :valid_cols], valid_rows)
    expected, allowed = dst.copy(), np.zeros(capacity)
    expected[region] = FORMULAS[name](None, *operands[:: -1 if swapped else 1]).reshape(valid)
    allowed[region] = name in ("div", "expdif")

    def body(dst, full, row):
        sources = pto.Tile(full, *shapes[1], *valid), pto.Tile(row, *shapes[2], 1, valid_cols)
        result = pto.Tile(dst, rows, cols, *valid, dynamic=dynamic)
        getattr(pto, f"col_expand_{name}")(result, *sources[:: -1 if swapped else 1])

    on_ub(body, dst, full, row)
    assert_same(dst, expected, allowed)


@pytest.mark.parametrize("dtype", ["f16", "f32"])
@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize(
    ("capacity", "valid", "dynamic"),
    [((32, 16), (32, 16), False), ((5, 144), (4, 144), False), ((5, 144), (4, 144), True), ((7, 304), (3, 259), False)],
)
def test_expdif(dtype, capacity, valid, swapped, dynamic):
    check("expdif", dtype, capacity, valid, swapped, dynamic)


def test_one_row_with_a_narrower_valid_region():
    check("expdif", "f32", (1, 144), (1, 131), swapped=False)


@pytest.mark.parametrize(
    ("name", "dtype"), [(name, dtype) for name in FORMULAS for dtype, _ in signatures(f"col_expand_{name}", "tile")]
)
def test_each_operation_and_type(name, dtype):
    check(name, dtype, (4, 160), (3, 133), swapped=dtype in ("f16", "i32"))


def expdif(src0, src1):
    def body(*tensors):
        pto.col_expand_expdif(*(pto.Tile(tensor, *src0.shape) for tensor in tensors))

    on_ub(body, dst := np.zeros_like(src0), src0, src1)
    return dst


def test_when_both_sources_match_only_the_first_row_of_src1_counts():
    src1 = np.float32([[0] * 8, [5] * 8])
    assert (expdif(np.zeros_like(src1), src1) == 1).all()


def test_f16_rounds_the_difference_first():
    src0, src1 = np.full((1, 16), 10, np.float16), np.full((1, 16), 0.003, np.float16)
    assert expdif(src0, src1)[0, 0] == np.float16(np.exp(10)) != np.float16(np.exp(9.997))


def test_the_range_of_f16():
    src0 = np.float16([[-9.71, -9.69, 11.08, 11.1] * 4])
    low, smallest, largest, high = expdif(src0, np.zeros_like(src0))[0, :4]
    assert low == 0 < smallest < largest < high == np.inf


@pytest.mark.parametrize(
    ("kind", "words", "shapes"),
    [
        ("unsupported", "valid shape of dst", [(4, 16), (1, 16), (3, 16)]),
        ("out_of_bounds", "broadcasts 16 columns", [(4, 16), (4, 16), (1, 16, 1, 9)]),
        ("misaligned", "multiple of 32", [(4, 12)] * 3),
        ("out_of_bounds", "past the end", [(5, 16)] * 3),
        ("out_of_bounds", "does not fit", [(4, 16, 4, 17)] * 3),
    ],
)
def test_bad_tiles(kind, words, shapes):
    def body(tensor):
        pto.col_expand_expdif(*(pto.Tile(tensor, *shape) for shape in shapes))

    refused(kind, words, body, np.zeros(64, np.float32))


def test_expdif_takes_only_f16_and_f32():
    def body(tensor):
        pto.col_expand_expdif(*[pto.Tile(tensor, 1, 8)] * 3)

    refused("unsupported", "not i32", body, np.zeros(8, np.int32))
