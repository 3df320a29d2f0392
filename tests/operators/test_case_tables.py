"""Reading case tables and drawing their inputs, without building anything."""

import csv
import math
from contextlib import suppress
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perfmodel import InputError
from perfmodel.cpp.operators.architectures import ASCEND_950
from perfmodel.cpp.operators.calls import TensorSpec
from perfmodel.cpp.operators.tensor_types import tensor_type
from perfmodel.studies.sheets import SheetRow, key_of, read_sheet
from perfmodel.studies.suites.cells import cell_value
from perfmodel.studies.suites.data import random_values
from perfmodel.studies.suites.rows import reason_to_skip, table_call
from perfmodel.studies.suites.tables import found_rows, operator_folders

PLAIN = {"input_shapes": "((2, 3), (3,))", "input_dtypes": "('float16', 'int32')", "output_shapes": "((2, 3),)"}
PLAIN |= {"output_dtypes": "('float16',)", "attributes": "{'a': 1, 'b': 'x'}"}
OTHER_COLUMNS = (
    "input_data_ranges",
    "input_formats",
    "input_ori_shapes",
    "output_inplace_indexes",
    "manual_input_binaries",
)


def row(**cells):
    return SheetRow(Path("/cases.csv"), 7, {key_of(name): text for name, text in (PLAIN | cells).items()})


def described(places):
    return ["+".join(map(str, place)) for place in places]


def drawn(type_name, size, *limits):
    return random_values(TensorSpec(tensor_type(type_name), (size,)), limits, np.random.default_rng(0))


literals = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(literals)
def test_a_cell_is_read_as_python_writes_it(value):
    assert cell_value(repr(value)) == value


def test_a_cell_may_have_arithmetic_and_special_values():
    assert cell_value("((2**10, 3*4),) * 2") == ((1024, 12), (1024, 12))
    assert cell_value("[float('-inf'), inf]") == [-math.inf, math.inf] and math.isnan(cell_value("nan"))


@pytest.mark.parametrize(
    "text",
    ["open('made', 'w')", "().__class__", "9**9**9", "((1,)*10**5,)*10**5", "(" * 9999, "-" * 9999 + "1", "{[]: 1}"],
)
def test_a_cell_is_never_run_and_never_grows_without_limit(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError):
        cell_value(text)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("shapes", "types", "expected"),
    [
        ("[[2, 3], [3]]", "['fp16', 'float']", ["f16:2x3", "f32:3"]),
        ("((2, 3), None, ())", "bfloat16", ["bf16:2x3", "", "bf16:"]),
        ("(2, 3)", "('int8',)", ["i8:2x3"]),
        ("(((2,), (3,)), (1,))", "('int32', 'int64')", ["i32:2+i32:3", "i64:1"]),
        ("(((2,), (3,)), (1,))", "(('int32', 'int8'), 'int64')", ["i32:2+i8:3", "i64:1"]),
        ("(((2,), (3,)), (1,))", "('int32', 'int8', 'int64')", ["i32:2+i8:3", "i64:1"]),
        ("((0, 4), (4,), None)", "('float8_e4m3fn', 'float8_e8m0')", ["e4m3:0x4", "e8m0:4", ""]),
    ],
)
def test_shapes_and_types_nest_and_spread(shapes, types, expected):
    assert described(table_call(row(input_shapes=shapes, input_dtypes=types)).inputs) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", [(None, None)] * 3),
        ("(-1, 1, inf)", [(-1, 1, math.inf)] * 3),
        ("((3,),)", [(3, 3)] * 3),
        ("((0, 1), (0, 1))", [(0, 1), (0, 1), (None, None)]),
        ("[[0, 1], None, [None, 9]]", [(0, 1), (None, None), (None, 9)]),
    ],
)
def test_one_range_serves_all_inputs_and_missing_ones_are_the_default(text, expected):
    call = table_call(row(input_shapes="((1,), (1,), (1,))", input_dtypes="int8", input_data_ranges=text))
    assert [place[0] for place in call.ranges] == expected


def test_elementwise_outputs_take_the_broadcast_shape():
    assert described(table_call(row(input_shapes="((2, 1), (3,))", output_shapes="ELEWISE")).outputs) == ["f16:2x3"]


@pytest.mark.parametrize(
    ("column", "text"),
    [
        ("input_shapes", "((2, 3), (3))"),
        ("input_shapes", "((2, -3), (3,))"),
        ("input_shapes", "((2.5,), (3,))"),
        ("input_dtypes", "('float16', 'int32', 'int8')"),
        ("input_dtypes", "('float17', 'int32')"),
        ("output_dtypes", ""),
        ("input_data_ranges", "(('a', 1),)"),
        ("attributes", "{'a': 1"),
        ("attributes", "[1]"),
        ("output_inplace_indexes", "(-1,)"),
    ],
)
def test_a_broken_cell_is_named_with_its_line(column, text):
    with pytest.raises(InputError, match=rf"^{column} is .*cases.csv:7"):
        table_call(row(**{column: text}))


@settings(max_examples=300)
@given(st.sampled_from([*PLAIN, *OTHER_COLUMNS]), literals.map(repr) | st.text(max_size=8))
def test_any_cell_is_read_or_refused(column, text):
    with suppress(InputError):
        call = table_call(row(**{column: text}))
        assert [len(place) for place in call.ranges] == [len(place) for place in call.inputs]


@pytest.mark.parametrize(
    ("cells", "runs"),
    [
        *(({"is_enabled": word}, True) for word in ("", "True", "TRUE", "1", "1.0")),
        *(({"is_enabled": word}, False) for word in ("False", "FALSE", "0", "0.0")),
        ({"soc_series": "('Ascend910B', 'Ascend950')"}, True),
        ({"soc_series": "('-Ascend310P',)"}, True),
        ({"soc_series": "Ascend910B"}, False),
        ({"soc_series": "('-Ascend950',)"}, False),
    ],
)
def test_disabled_rows_and_those_for_other_chips_are_skipped(cells, runs):
    assert (reason_to_skip(row(**cells), ASCEND_950) is None) == runs


@pytest.mark.parametrize(
    ("separator", "encoding", "before", "spell"),
    [
        (",", "utf-8-sig", "", str),
        (";", "utf-8", "Cases\n\n", str.upper),
        ("\t", "utf-8", "", lambda name: f" {name} "),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(separator, encoding, before, spell, tmp_path):
    with open(tmp_path / "cases.csv", "w", encoding=encoding, newline="") as file:
        file.write(before)
        csv.writer(file, delimiter=separator).writerows(
            [map(spell, PLAIN), [], PLAIN.values(), ["", "", "", "", "a note"]]
        )
    assert [table_call(each) for each in found_rows(tmp_path / "cases.csv")] == [table_call(row())]


def test_other_files_are_not_tables_but_an_unreadable_table_is_an_error(tmp_path):
    (file := tmp_path / "a.csv").write_text("api_name,testcase_name,op_name\naclnnAdd,one,add\n")
    assert found_rows(file) == []
    file.write_text("testcase_name,op_name,shapes\none,add,()\n")
    with pytest.raises(InputError, match="no header with input_shapes"):
        found_rows(file)


def test_operators_are_found_once_even_through_a_loop_of_links(tmp_path):
    for part in ("a/op_host", "a/op_kernel", "common/op_host", "common/b/op_host", "common/b/op_kernel"):
        (tmp_path / part).mkdir(parents=True)
    (tmp_path / "loop").symlink_to(tmp_path)
    assert operator_folders(tmp_path) == [tmp_path / "a", tmp_path / "common/b"]


@given(st.sampled_from(["f16", "bf16", "f32", "f64", "i8", "i64"]), st.integers(-100, 0), st.integers(1, 100))
def test_values_fill_their_range_with_both_ends(type_name, low, high):
    values = drawn(type_name, 64, low, high)
    assert values.dtype == tensor_type(type_name).scalar_type and (values.min(), values.max()) == (low, high)


def test_named_values_make_up_a_quarter_of_a_tensor():
    values = drawn("f32", 1000, -1, 1, math.nan, -0.0, math.inf)
    assert [np.isnan(values).sum(), np.isposinf(values).sum(), (np.signbit(values) & (values == 0)).sum()] == [50] * 3
    assert np.isnan(drawn("f16", 9, math.nan, math.nan)).all() and (drawn("i32", 9, 7, 7) == 7).all()
    assert set(drawn("i32", 99, 7, 7, math.inf, math.nan).tolist()) == {7, -(2**31)}
    assert (drawn("i64", 99, -(2**63), 2**63 - 1) == 2**63 - 1).any()


@pytest.mark.parametrize("type_name", ["f16", "f32", "i16"])
def test_a_large_tensor_is_even_all_through_and_does_not_repeat(type_name):
    rows = drawn(type_name, 2**18, 0, 1000).astype(np.float64).reshape(64, -1)
    assert np.allclose([(rows == 0).mean(1), (rows == 1000).mean(1)], 1 / 8, atol=0.03)
    assert np.allclose(np.histogram(rows[rows % 1000 > 0], 5, density=True)[0], 1 / 1000, rtol=0.05)
    assert len({row.tobytes() for row in rows}) == 64


def test_the_whole_range_of_a_float_type_has_every_magnitude():
    largest = float(ml_dtypes.finfo(ml_dtypes.bfloat16).max)
    magnitudes = np.abs(drawn("bf16", 4000, -largest, largest).astype(np.float64))
    assert np.isfinite(magnitudes).all() and 0.3 < np.mean(magnitudes < 1) < 0.5


@pytest.mark.parametrize("type_name", ["bool", "i4", "e2m1", "e4m3", "e8m0", "complex64", "u64"])
def test_every_type_is_drawn_in_its_own_type(type_name):
    values = drawn(type_name, 40, 0, 2)
    assert (values.dtype, values.shape) == (tensor_type(type_name).scalar_type, (40,))
    assert len(set(values.tolist())) > 1 and np.isfinite(values.astype(np.complex128)).all()


def test_only_a_final_remark_may_hold_a_comma_without_quotes(tmp_path):
    (file := tmp_path / "cases.csv").write_text("name,shape,remark\na,(8),flat weights, same size\nb,(8, 16),flat\n")
    assert [bool(each.flaw) for each in read_sheet(file, ["shape"], "a table")] == [False, True]
