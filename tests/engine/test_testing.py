import numpy as np
import pytest
from ml_dtypes import bfloat16

import perfmodel as pm
from perfmodel.testing import Tolerance, assert_close, failures, smallest_failure


@pytest.mark.parametrize("dtype", [np.float32, np.float16, bfloat16])
def test_one_wrong_element_in_a_million_fails_and_is_located(dtype):
    expected = np.random.default_rng(0).uniform(1, 2, (1000, 1000))
    actual = expected.astype(dtype)
    assert_close(actual, expected)
    actual[17, 999] *= 1.05
    assert_close(actual, expected, rule="vendor_99")
    with pytest.raises(AssertionError, match=r"1 of 1,000,000 .* row 17; column 999"):
        assert_close(actual, expected)


@pytest.mark.parametrize("rule", ["strict", "exact", "vendor"])
@pytest.mark.parametrize(
    ("actual", "expected"), [(np.nan, 1), (1, np.nan), (np.inf, -np.inf), (6e4, np.inf), (np.inf, 1)]
)
def test_special_values_match_only_themselves(rule, actual, expected):
    specials = np.array([np.nan, np.inf, -np.inf, 0], np.float16)
    assert_close(specials, specials.astype(np.float64), rule)
    with pytest.raises(pm.KernelError):
        assert_close(np.array([actual], np.float16), np.array([expected], np.float64), rule)


def test_integers_are_compared_exactly_beyond_the_range_of_floats():
    with pytest.raises(AssertionError, match="index 0"):
        assert_close(np.array([2**60]), np.array([2**60 + 1]))
    assert_close(np.array([5], np.int8), np.array([6]), Tolerance(atol=1))


def test_shapes_must_agree():
    with pytest.raises(pm.InputError, match="shape"):
        assert_close(np.zeros(3, np.float32), np.zeros((1, 3)))


def test_search_takes_any_function_and_goes_from_small_to_large():
    def check(rows, cols, limit):
        if rows == 7:
            raise pm.InputError("not a legal shape")
        assert rows < limit or cols % 4 == 0

    assert smallest_failure(check, rows=range(20, 0, -1), cols=[8, 5, 3], limit=7).parameters == {
        "rows": 8,
        "cols": 3,
        "limit": 7,
    }
    assert list(failures(check, rows=range(1, 9), cols=[4, 8], limit=1)) == []


def test_search_does_not_pass_when_nothing_ran():
    with pytest.raises(pm.InputError, match="Did you mean 'tokens'"):
        smallest_failure("hc_post", token=[1, 2])
