import json

import numpy as np
import pytest

import perfmodel as pm
from perfmodel.cli import main

SUMMARY = """Op Name,OP Type,Task Type,Task Duration(us),Block Num,aiv_total_cycles,aiv_vec_ratio
aclnnAdd_Add,Add,AI_VECTOR_CORE,2.5,8,800,N/A
HcPost_1,HcPost,AI_VECTOR_CORE,30.5,4,8000,0.5
HcPost_2,HcPost,AI_VECTOR_CORE,10.5\t,4,8000,0.5
HcPost_3,HcPost,AI_VECTOR_CORE,9.5,4,8000,0.5
"""


def test_a_saved_run_equals_itself(run, saved, capsys):
    assert np.allclose(pm.compare(run, saved)["ratio"], 1, rtol=1e-4)
    assert main(["compare", str(saved), str(saved), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["run"]["figures"]["Block Dim"] == 3


@pytest.mark.parametrize(
    "text",
    [
        SUMMARY,
        "\ufeff" + SUMMARY.replace("\n", "\r\n"),
        "Profile of layer 3\n\n" + SUMMARY.upper() + ",,,,,,\n",
        SUMMARY.replace(",", ";").replace(".", ","),
        SUMMARY.replace("Block Num", "Block Dim").replace("8000", '"8,000"').replace(",0.5", ",50%"),
    ],
)
def test_op_summary_as_people_save_it(saved, tmp_path, text):
    (folder := tmp_path / "PROF_1" / "mindstudio_profiler_output").mkdir(parents=True)
    (folder / "op_summary_20260101.csv").write_bytes(text.encode())
    expected = {"Task Duration(us)": 10.5, "Block Dim": 4, "aiv_total_cycles": 2000, "aiv_vec_ratio": 0.5}
    assert pm.compare(saved, tmp_path)["other"].dropna().to_dict() == expected
    assert pm.compare(saved, tmp_path, op="add")["other"]["Task Duration(us)"] == 2.5


def test_an_msprof_op_folder(run, tmp_path):
    (tmp_path / "OpBasicInfo_20260101.csv").write_text("Op Name,Task Duration(us),Block Dim,PID,\nk_0,7.25,2,1,\n")
    rows = "block_id,sub_block_id,aiv_vec_ratio,\n0,cube0,NA,\n0,vector0,0.25,\n1,vector0,0.75,\n"
    (tmp_path / "PipeUtilization_20260101.csv").write_text(rows)
    expected = {"Task Duration(us)": 7.25, "Block Dim": 2, "aiv_vec_ratio": 0.5}
    assert pm.compare(run, tmp_path)["other"].dropna().to_dict() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        (SUMMARY.replace("HcPost", "Mul"), "choose one with --op: Add, Mul"),
        (SUMMARY.replace("9.5", "fast"), "line 5"),
        (SUMMARY.replace("9.5", '"9,500"'), "decimals or thousands"),
    ],
)
def test_an_unusable_profile_names_the_cause(run, tmp_path, text, message):
    (tmp_path / "op_summary.csv").write_text(text)
    with pytest.raises(pm.InputError, match=message):
        pm.compare(run, tmp_path / "op_summary.csv")
