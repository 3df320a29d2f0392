"""A program's own main(), and the mistakes that its host code can make."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import perfmodel as pm
from perfmodel.cli import main
from perfmodel.report.views.folder import Folder

SAMPLE = Path(__file__).parent / "sample/scale.asc"


def line_of(remark):
    return f"{SAMPLE}:{1 + [line.endswith(f'// {remark}') for line in SAMPLE.read_text().splitlines()].index(True)}"


def failed(mistake, **options):
    with pytest.raises(pm.KernelError) as caught:
        pm.run_program(SAMPLE, [mistake], **options)
    return caught.value.run


def test_it_passes_its_own_check_with_every_launch_timed():
    run = pm.run_program(SAMPLE, l2_start="empty")
    assert (run.output, run.exit_status) == (f"64 cores\nkernel\n{run.task_us:.2f} us\nright\n", 0)
    assert [each.name for each in run.launches] == [f"demo::apply<float, (Step){step}>" for step in (0, 1)]
    assert [each.usage.hbm_bytes for each in run.launches] == [32768, 0]
    assert run.launches[1].parameters["operand"] == 0.5
    assert not run.findings and not any(each.reported for each in run.launches)


def test_captured_launches_run_each_time_that_their_graph_does():
    run = pm.run_program(SAMPLE, ["captured"])
    assert len(run.launches) == 4 and "captured\nkernel\nkernel\n" in run.output and run.output.endswith("right\n")


def test_a_launch_finds_undefined_what_the_one_before_left_unwritten():
    first, second = failed("short").launches
    assert not first.faults
    assert "16,384-32,767 of 'allocation 3'" in second.faults[0].message and "'source' held" in second.faults[0].message
    assert [fault.kind for fault in failed("cleared").faults] == ["exit_status"]


@pytest.mark.parametrize(
    ("mistake", "kind", "words", "remarks"),
    [
        ("freed", "host_memory", "reads 'allocation 3' after it was freed", ["copied", "freed", "allocated"]),
        ("beyond", "out_of_bounds", "bytes 4 to 32,771 of 'allocation 3', which has 32,768 B", ["copied", "allocated"]),
        ("room", "host_memory", "8 B for a destination that is said to hold 4 B", []),
        ("twice", "host_memory", "already freed", ["allocated"]),
        ("dereferenced", "host_crash", "the host read or wrote 'allocation 3'", ["dereferenced"]),
        ("thrown", "host_crash", "threw an exception", []),
        ("freed argument", "host_memory", "which has been freed", ["launched"]),
        ("freed field", "out_of_bounds", "allocation 2 (freed)", ["launched"]),
        ("host pointer", "host_memory", "'source' of demo::apply<float, (Step)0> is not a pointer", ["launched"]),
        ("long", "out_of_bounds", "'source'", ["launched"]),
        ("blocks", "block_dim", "0 blocks", ["launched"]),
        ("spinning", "host_hang", "after 1 s of processor time", []),
        ("sleeping", "host_hang", "has not ended after 2 s", []),
    ],
)
def test_a_mistake_is_reported_with_its_cause_and_its_lines(mistake, kind, words, remarks):
    fault = failed(mistake, time_limit=1 if kind == "host_hang" else 30).faults[0]
    assert fault.kind == kind and words in fault.message
    assert set(map(line_of, remarks)) <= set(fault.locations)


def test_copying_back_too_soon_or_too_much_is_a_warning():
    assert [(each.kind, each.severity) for each in pm.run_program(SAMPLE, ["unsynchronised"]).findings] == [
        ("race", "warning")
    ]
    status, undefined = failed("tail").findings
    assert status.message.endswith("status 4") and "16,384 of the 32,768 B" in undefined.message


def test_the_command_line(capsys, tmp_path):
    assert main(["run", str(SAMPLE), "--json", "--device", "950dt"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["exit_status"] == 0 and [each["device"] for each in result["launches"]] == ["950dt"] * 2
    assert main(["run", str(SAMPLE), "--out", str(tmp_path), "--", "tail", "--json"]) == 1
    assert "wrong at 4096" in capsys.readouterr().out
    assert [path.parent.name for path in sorted(tmp_path.glob("*/run.json"))] == ["launch-1", "launch-2"]
    assert main(["run", str(SAMPLE), "--json", "--", "long"]) == 1
    [stopped] = json.loads(capsys.readouterr().out)["launches"]
    assert stopped["task_us"] is None and stopped["findings"][0]["kind"] == "out_of_bounds"
    for words, cause in ((["--timing-only"], "without data"), (["FACTOR=2"], "-D NAME=VALUE")):
        assert main(["run", str(SAMPLE), *words]) == 2
        assert cause in capsys.readouterr().err


@pytest.mark.parametrize(("count", "places"), [(0, []), (1, ["."]), (2, ["launch-1", "launch-2"])])
def test_saving_removes_the_launches_of_an_earlier_run_and_keeps_the_users_files(tmp_path, count, places):
    out, kept = tmp_path / "out", tmp_path / "kept"
    for folder in (out, *(out / f"launch-{number}" for number in range(1, 5)), out / "launch-best", kept):
        Folder(folder).write({"run.json": "earlier"})
    (out / "launch-3/notes.txt").write_text("mine")
    (out / "launch-5").symlink_to(kept)
    run = pm.run_program(SAMPLE)
    run.launches = run.launches[:count]
    written = run.save(out)
    assert [path.parent for path in written if path.name == "run.json"] == [out / place for place in places]
    assert {*out.glob("run.json"), *out.glob("launch-[1-4]/run.json")} <= set(written)
    assert (out / "launch-3/notes.txt").exists() and not (out / "launch-4").exists()
    assert (out / "launch-best/run.json").exists() and (kept / "run.json").exists()


def test_a_stopped_program_leaves_no_earlier_run_and_ignores_a_file_named_like_a_launch(tmp_path):
    Folder(tmp_path / "launch-1").write({"run.json": "earlier"})
    (tmp_path / "launch-notes.txt").write_text("mine")
    assert main(["run", str(SAMPLE), "--out", str(tmp_path), "--", "long"]) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["launch-notes.txt"]


def test_an_edit_or_a_macro_is_never_hidden_by_the_cache(tmp_path):
    copy = shutil.copytree(SAMPLE.parent, tmp_path / "a copy") / SAMPLE.name
    assert pm.run_program(copy, defines={"FACTOR": 5}).launches[0].parameters["operand"] == 5
    helper = copy.parent / "src/checking.cpp"
    helper.write_text(helper.read_text().replace('"right"', '"correct"'), "utf-8-sig", newline="\r\n")
    assert pm.run_program(copy, defines={"FACTOR": 5}).output.endswith("correct\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("__global__ __vector__ void only() {}", "has no main"),
        ('#include "absent.h"\nint main() {}', r"bad\.asc:1: cannot find 'absent\.h'"),
        ("int main() {\n  aclnnInit(nullptr);\n}", r"(?s)bad\.asc:2.*aclnnInit is not in the model's device runtime"),
    ],
)
def test_what_cannot_be_built_is_bad_input(text, cause, tmp_path):
    (tmp_path / "bad.asc").write_text(text)
    with pytest.raises(pm.InputError, match=cause):
        pm.run_program(tmp_path / "bad.asc")


def test_the_host_rounds_to_short_floats_as_numpy_does(tmp_path):
    from ml_dtypes import bfloat16

    (tmp_path / "round.asc").write_text("""
        int main() {
            FILE *in = fopen("in.bin", "rb"), *out = fopen("out.bin", "wb");
            for (float value; fread(&value, 4, 1, in);) {
                const float rounded[] = {half(value), bfloat16_t(value)};
                fwrite(rounded, 4, 2, out);
            }
        }""")
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    any_bits = np.random.default_rng(0).integers(0, 1 << 32, 50_000, np.uint32).view(np.float32)
    values = np.concatenate([halves, (halves[1:] + halves[:-1]) / -2, any_bits, np.float32([65520, np.inf])])
    values.tofile(tmp_path / "in.bin")
    pm.run_program(tmp_path / "round.asc", working_folder=tmp_path)
    with np.errstate(all="ignore"):
        expected = np.stack([values.astype(kind).astype(np.float32) for kind in (np.float16, bfloat16)], axis=1)
    np.testing.assert_array_equal(np.fromfile(tmp_path / "out.bin", np.float32).reshape(-1, 2), expected)


def test_kernels_and_launches_can_be_spelled_in_many_ways():
    run = pm.run_program(Path(__file__).with_name("spellings.asc"))
    assert (run.output, len(run.launches), run.findings) == ("1023\n", 8, [])


@pytest.mark.skipif(not Path("/proc/self/exe").exists(), reason="the program finds itself as on Linux")
def test_a_program_finds_the_files_that_it_expects_beside_itself(tmp_path):
    (tmp_path / "reader.asc").write_text("""
        #include <filesystem>
        #include <fstream>
        int main() {
            const auto home = std::filesystem::read_symlink("/proc/self/exe").parent_path();
            std::cout << std::ifstream(home / "scripts/note.txt").rdbuf();
        }""")
    for folder, text in (("build/scripts", "made by hand"), ("notes", "copied by the build")):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "note.txt").write_text(text)
    assert pm.run_program(tmp_path / "reader.asc", working_folder=tmp_path / "build").output == "made by hand"
    assert [path.name for path in (tmp_path / "build").iterdir()] == ["scripts"]
    script = "add_executable(reader reader.asc)\nconfigure_file(notes/note.txt scripts/note.txt COPYONLY)"
    (tmp_path / "CMakeLists.txt").write_text(script)
    assert pm.run_program(tmp_path / "reader.asc").output == "copied by the build"
