"""An operator's definition, inference and tiling, without its kernel."""

import shutil
import struct

import pytest

import perfmodel as pm
from perfmodel.cpp.host import program
from perfmodel.cpp.host.symbols import seems_to_define, undefined_symbols
from perfmodel.cpp.host.units import units_of

TILING = "math/scale_add/op_host/scale_add_tiling.cpp"


def tiling_of(folder, sources=(), device="950pr", **inputs):
    operator = pm.Operator(folder, sources, device)
    return operator.tiling(operator.call(inputs or {"x": "f32:4096"}))


def line_of(file, text):
    lines = file.read_text().splitlines()
    return f"{file.resolve()}:{next(number for number, line in enumerate(lines, 1) if text in line)}"


def test_the_tiling_gets_the_devices_figures_and_its_data_has_the_kernels_layout(library):
    tiling = tiling_of(library / "math/scale_add", x="f32:100x100")
    # 10,000 elements on 64 cores are 157 each, which is 160 in whole blocks. Those fill 63 cores.
    assert (tiling.key, tiling.cores) == (10, 63)
    assert tiling.data == struct.pack("<8x I4x f4x q H6x", 160, 0.1, 10_000, 253_952 // 64)


def test_a_copy_of_a_nested_tiling_struct_sets_the_original(edited, library):
    through_copy = "ScaleAddTiling other; other.shares = tiling.shares; other.shares.set_perCore"
    assert tiling_of(edited(TILING, "tiling.shares.set_perCore", through_copy)) == tiling_of(library / "math/scale_add")


def test_another_card_gives_another_tiling(library, tmp_path):
    (card := tmp_path / "small.toml").write_text('extends = "950pr"\n[chip]\ncores = 8\n')
    assert tiling_of(library / "math/scale_add", device=card).cores == 8


def test_the_chips_own_configuration_replaces_the_general_one(library):
    operator = pm.Operator(library / "math/scale_add")
    call = operator.call({"x": "f32:3x5"})
    assert [str(tensor) for tensor in call.outputs["y"]] == ["f32:3x5"]
    assert call.attributes == {"scale": 0.1}
    with pytest.raises(pm.InputError, match=r"refused the types x=f32 bias=f16.*\n  x=f16 bias=f16\n  x=f32 bias=f32"):
        operator.call({"x": "f32:8", "bias": "f16:8"})


def test_types_may_be_inferred_among_the_graphs_files(edited):
    free = '("y").ParamType(REQUIRED).DataTypeList({ge::DT_FLOAT16, ge::DT_FLOAT})'
    folder = edited("math/scale_add/op_host/scale_add_def.cpp", free.replace("TypeList", "Type"), free)
    (folder / "op_graph").mkdir()
    (folder / "op_graph/scale_add_graph_infer.cpp").write_text("""
        static ge::graphStatus Half(gert::InferDataTypeContext* to) { return to->SetOutputDataType(0, ge::DT_FLOAT16); }
        IMPL_OP(ScaleAdd).InferDataType(Half);
    """)
    assert str(pm.Operator(folder).call({"x": "f32:8"}).outputs["y"][0]) == "f16:8"


def test_a_refusal_has_the_operators_own_words_and_line(library):
    with pytest.raises(pm.InputError, match="ScaleAdd's tiling refused these shapes") as refusal:
        tiling_of(library / "math/scale_add", x="f32:64", bias="f32:32")
    assert f"bias has 32 elements, and x has 64\n    at {line_of(library / TILING, 'bias has')}" in str(refusal.value)
    with pytest.raises(pm.InputError, match=r"(?s)shape inference refused these shapes.*more than four axes"):
        tiling_of(library / "math/scale_add", x="f32:1x1x1x1x1")


@pytest.mark.parametrize(
    ("mistake", "kind", "cause"),
    [
        ("bias->GetStorageShape().GetShapeSize();", "host_crash", "null or wild pointer"),
        ("std::vector<int>().at(elements);", "host_crash", "threw an exception"),
        ("for (volatile int64_t left = elements; left != 1; left = left / 2 * 2) {}", "host_hang", "still running"),
    ],
)
def test_a_crash_or_a_hang_is_a_finding_at_its_line(edited, monkeypatch, mistake, kind, cause):
    monkeypatch.setattr(program, "MOST_SECONDS", 1)
    folder = edited(TILING, "ScaleAddTiling tiling;", f"{mistake}\n    ScaleAddTiling tiling;")
    with pytest.raises(pm.KernelError, match=cause) as error:
        tiling_of(folder)
    (finding,) = error.value.findings
    assert finding.kind == kind
    assert finding.locations[0] == line_of(folder / "op_host/scale_add_tiling.cpp", mistake)


def test_every_edit_counts_at_once(edited):
    folder = edited(TILING, "bias ? 20 : 10", "11")
    assert tiling_of(folder).key == 11
    edited(TILING, "SetTilingKey(11)", "SetTilingKey(12)")
    assert tiling_of(folder).key == 12
    edited("math/splitting/op_host/splitting.cpp", "32) * 32", "1024) * 1024")
    assert tiling_of(folder).cores == 4
    # A new header that comes earlier in the search takes over.
    (folder / "op_host/op_host").mkdir()
    (folder / "op_host/op_host/refusing.h").write_text("#define REFUSE_IF(...) return ge::GRAPH_FAILED\n")
    with pytest.raises(pm.InputError, match="refused"):
        tiling_of(folder)


def test_a_copy_outside_its_library_uses_the_library_and_its_own_headers(library, tmp_path, monkeypatch):
    copy = shutil.copytree(library / "math/running_total", tmp_path / "mine")
    with pytest.raises(pm.InputError, match=r"(?s)includes math/running_total/op_kernel/arch35/keys.h.*--sources"):
        pm.Operator(copy)
    keys = copy / "op_kernel/arch35/keys.h"
    keys.write_text(keys.read_text().replace("uint32_t columns;", "uint64_t columns;"))
    monkeypatch.setenv("PERFMODEL_SOURCES", str(library))
    assert tiling_of(copy, x="f32:2x8").data == struct.pack("<Q", 8)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ('#include "log/log.h"', r"(?s)includes log/log.h, which was not found.*cann/opbase"),
        ("uint32_t bytes = AscendC::GetSinMaxTmpSize();", "cann/asc-devkit"),
    ],
)
def test_what_is_missing_is_named_with_its_checkout(edited, line, advice):
    with pytest.raises(pm.InputError, match=advice):
        pm.Operator(edited(TILING, "namespace optiling {", f"{line}\nnamespace optiling {{"))


def test_a_function_that_no_source_defines_matters_only_if_it_is_called(edited):
    folder = edited(TILING, "ScaleAddTiling tiling;", "void Closed(); if (bias) Closed();\n    ScaleAddTiling tiling;")
    assert tiling_of(folder).key == 10
    with pytest.raises(pm.InputError, match=r"(?s)needs what none of its sources defines.*Closed"):
        tiling_of(folder, x="f32:8", bias="f32:8")


def test_a_tiling_that_lies_in_the_folder_of_another_operator_is_found(edited):
    folder = edited(TILING, '"scale_add_tiling.h"', '"math/scale_add/op_host/scale_add_tiling.h"')
    (folder / "op_host/scale_add_tiling.cpp").rename(folder.parent / "running_total/op_host/scale_add_tiling.cpp")
    assert tiling_of(folder).cores == 64


def test_a_neighbour_that_is_not_named_as_a_dependency_is_found(edited):
    edited("math/scale_add/CMakeLists.txt", " DEPENDENCIES splitting", "")
    declared = "struct Shares { int64_t cores, perCore; };\nShares ShareAmongCores(int64_t, int64_t);"
    assert tiling_of(edited(TILING, '#include "math/splitting/op_host/splitting.h"', declared)).cores == 64


def test_a_shared_file_that_does_not_compile_is_named_until_it_is_mended(edited):
    folder = edited("math/splitting/op_host/splitting.cpp", "return {", "retrun {").parent / "scale_add"
    with pytest.raises(pm.InputError, match=r"(?s)ShareAmongCores.*splitting.cpp does not compile"):
        tiling_of(folder)
    edited("math/splitting/op_host/splitting.cpp", "retrun {", "return {")
    assert tiling_of(folder).cores == 64


def test_files_as_editors_save_them_in_a_folder_of_any_name(library, tmp_path):
    copy = shutil.copytree(library, tmp_path / "my 算子 (new)")
    for file in (file for file in copy.rglob("*") if file.is_file()):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert tiling_of(copy / "math/scale_add") == tiling_of(library / "math/scale_add")
    with pytest.raises(pm.InputError, match=r"my 算子 \(new\)/math/scale_add/op_host/scale_add_tiling.cpp:\d+"):
        tiling_of(copy / "math/scale_add", x="f32:64", bias="f32:32")


def test_an_operator_for_other_chips_names_them(edited):
    folder = edited("math/scale_add/op_host/scale_add_def.cpp", '"ascend950"', '"ascend310p"')
    with pytest.raises(pm.InputError, match="no build for 950pr; it is built for ascend310p, ascend910b"):
        pm.Operator(folder, device="950pr")


def test_files_share_a_unit_only_if_that_cannot_change_their_meaning(tmp_path):
    texts = {
        "a": "static long Round(long x) { return x + 1; }\n",
        "b": "int Other() { return 1; }\n",
        "c": "long Use(long x) { return Round(x); }\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    units = units_of([tmp_path / name for name in texts])
    assert [[file.name for file in unit] for unit in units] == [["a", "b"], ["c"]]


def test_each_linkers_missing_symbols_lead_to_a_definition():
    output = "x.cpp:3: undefined reference to `a::B::Go[abi:cxx11](int) const'\nld.lld: undefined symbol: a::limit\n"
    method, variable = undefined_symbols(output)
    assert seems_to_define("namespace a {\nstd::string B::Go(int n) const\n{\n}\n}", "", method)
    assert not seems_to_define("namespace a {\nstd::string B::Went(B b)\n{\n    return b.Go(1);\n}\n}", "", method)
    assert seems_to_define("namespace a {\nconst int limit = 4;\n}", "", variable)
    assert not seems_to_define("namespace a {\nextern const int limit;\n}", "", variable)
