import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from timing.streaming import run_stream
from validation.cases import add_case, json_of, written

from perfmodel.cli import main
from perfmodel.studies.validation.case_files import CaseFile
from perfmodel.studies.validation.scoring import validate

MIB = 1 << 20


def outcome(case):
    return validate(CaseFile("kernel", [case])).outcomes[0]


def predicted(**changes):
    found = outcome(add_case(**changes))
    assert found.reason is None
    return found.predicted


def reading(mib_per_core, **changes):
    load = {"tensor": "x", "bursts": 64, "burst_bytes": 2048, "gm_pitch_bytes": 8192, "l2": changes.pop("hint", None)}
    return predicted(loads=[load], stores=[], compute=[], sync="none", tiles=8 * mib_per_core, **changes)


@pytest.mark.parametrize("buffers", [1, 2])
def test_a_described_kernel_takes_as_long_as_the_real_one(buffers):
    described = predicted(
        tile_bytes=16384,
        loads=[{"tensor": "x", "burst_bytes": 16384}],
        compute=[{"ub_op": "Muls", "elems": 4096, "calls": 3}],
        buffers=buffers,
    )
    real = run_stream(64 * 8 * 4096, 4096, buffers, 3, cores=64, l2_start="empty")
    assert described == pytest.approx(real.task_us, rel=0.01)


def test_passes_hit_only_when_a_segment_fits_in_l2():
    from_hbm, from_l2 = 256 * MIB / 1.6e6, 256 * MIB / 5.2e6
    assert reading(16, passes=4) == pytest.approx(4 * from_hbm, rel=0.02)
    assert reading(16, passes=4, segments=4) == pytest.approx(from_hbm + 3 * from_l2, rel=0.05)


@pytest.mark.parametrize("sharing", ["same_order", "rotated"])
def test_shared_data_comes_from_l2_unless_it_is_bypassed(sharing):
    assert reading(8, sharing=sharing) == pytest.approx(512 * MIB / 5.2e6, rel=0.06)
    assert reading(8, sharing=sharing, hint="bypass") == pytest.approx(512 * MIB / 1.6e6, rel=0.02)


def test_spans():
    assert predicted(span="section") < predicted() < predicted(span="back_to_back") < predicted(span="host_timed")
    assert 4 < predicted(span="back_to_back", tiles=0) < 5


def test_a_short_last_tile_and_lighter_cores_take_less():
    assert predicted(tiles=8) < predicted(tiles=8.5) < predicted(tiles=9)
    uneven = predicted(tiles=9, gm_read_bytes=(64 * 8 + 16) * 16384, gm_write_bytes=(64 * 8 + 16) * 8192)
    assert predicted(tiles=8) < uneven < predicted(tiles=9)


def test_null_fields_take_their_defaults():
    nulls = dict.fromkeys(["cores", "buffers", "sync", "tiles_per_core", "prefetch", "passes", "ub_addr", "measured"])
    assert predicted(**nulls, gm_read_bytes=8 * MIB, gm_write_bytes=4 * MIB) == predicted()


def test_the_traffic_of_one_direction_is_enough():
    assert predicted(gm_read_bytes=8 * MIB) == predicted(tiles=None, gm_write_bytes=4 * MIB) == predicted(span=None)


def test_unstated_buffers_leave_room_for_the_prefetch():
    assert predicted(buffers=None, prefetch=2) == predicted(buffers=4, prefetch=2)


def test_a_device_that_the_file_describes(tmp_path, capsys):
    devices = {"bin": {"vector_cores": 72, "clock_mhz": 1500, "hbm_tb_s": 1.4}}
    case = add_case(32768, 64, device="bin", cores=72, stores=[], compute=[])
    (tmp_path / "cases.json").write_text(json.dumps({"devices": devices, "cases": [case]}))
    (found,) = json_of(capsys, "validate", tmp_path / "cases.json")["cases"]
    assert found["predicted"] == pytest.approx(72 * 64 * 2 * 32768 / 1.4e6, rel=0.02)
    assert main(["fit", str(tmp_path / "cases.json")]) == 2
    assert "--device" in capsys.readouterr().err


def test_a_call_that_takes_repeats_covers_all_its_elements():
    steps = ([{"ub_op": "WholeReduceSum", "elems": n}] for n in (8192, 32768))
    short, long = (outcome(add_case(compute=step)).pipes["vec_us"].predicted for step in steps)
    assert 3 < long / short < 4.5


_CALLS = "Sub Ln Adds Cast Duplicate ReduceSum ReduceMin MulAddDst Axpy BlockReduceMax Compare Select Gather DataCopy"


@pytest.mark.parametrize("name", [*_CALLS.split(), "Log", "Log2", "Log10", "Gelu", "Silu", "Sigmoid", "Tanh"])
@pytest.mark.parametrize("dtype", ["f16", "f32"])
def test_library_calls_take_longer_on_more_elements(name, dtype):
    short, long = (outcome(add_case(compute=[{"ub_op": name, "elems": n, "t": dtype}])) for n in (64, 4096))
    assert short.pipes["vec_us"].predicted < long.pipes["vec_us"].predicted


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"compute": [{"ub_op": "Addd", "elems": 8}]}, "Did you mean 'add'"),
        ({"compute": [{"ub_op": "Exp", "elems": 8, "t": "i32"}]}, "ub_op Exp on i32"),
        ({"compute": [{"ub_op": "MrgSort", "elems": 8}]}, "ub_op MrgSort on"),
        ({"cores": 65}, "cores is 65"),
        ({"tiles": 1e12}, "over the limit"),
        ({"prefetch": 2}, "prefetch"),
        ({"device": "310P"}, "--device"),
        ({"span": "forever"}, "unknown span"),
    ],
)
def test_a_case_that_cannot_be_built_says_why(changes, cause, tmp_path, capsys):
    bad, good = json_of(capsys, "validate", written(tmp_path, [add_case(**changes), add_case()]))["cases"]
    assert bad["predicted"] is None
    assert cause in bad["reason"]
    assert good["predicted"] > 0


_FIELDS = [*add_case(), "passes", "segments", "sharing", "prefetch", "ub_addr", "first_launch", "gm_read_bytes"]
_INNER = ["tensor", "bursts", "burst_bytes", "ub_op", "vf", "elems", "calls", "t", "scalar_loop", "opaque_vf", "x"]
_junk = st.recursive(
    st.sampled_from([None, True, -1, 0, 3, 0.5, 10**30, float("nan"), "", "Add"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_INNER), inner, max_size=3),
    max_leaves=4,
)


@settings(max_examples=200)
@given(st.sampled_from(_FIELDS), _junk)
def test_any_value_in_any_field_gives_a_time_or_a_reason(field, value):
    found = outcome(add_case(tiles=2, cores=2) | {field: value})
    assert found.reason or found.predicted > 0


@pytest.mark.parametrize("content", ["", "[]", '{"cases": []}', '{"cases": [1]}', '{"schema": "x/9", "cases": [{}]}'])
def test_an_unusable_file_is_bad_input(content, tmp_path, capsys):
    (tmp_path / "cases.json").write_text(content)
    assert main(["validate", str(tmp_path / "cases.json")]) == 2
    assert "cases.json" in capsys.readouterr().err


def test_the_score_is_a_mean_of_family_means_without_grade_c(tmp_path, capsys):
    def off_by(error, **labels):
        return add_case(measured={"task_us": predicted() / (1 + error)}, **labels)

    cases = [off_by(0.1), off_by(-0.3), off_by(0.4, family="other"), off_by(5, grade="C")]
    assert json_of(capsys, "validate", written(tmp_path, cases))["score"] == pytest.approx(0.3)


def test_the_report_and_its_plot(tmp_path, capsys):
    assert main(["validate", written(tmp_path, [add_case(family="$^$")]), "--out", str(tmp_path / "out")]) == 0
    assert "score:" in capsys.readouterr().out
    assert (tmp_path / "out" / "parity.png").read_bytes().startswith(b"\x89PNG")
