"""Files as people write them, and tiling data in each of its forms."""

import pickle
import struct

import numpy as np
import pytest
from cpp.support import load, results

import perfmodel as pm

ENTRY = "__global__ void k(__gm__ int64_t* out) { %s }\n"
WITH_TILING = "__global__ void k(__gm__ int64_t* out, GM_ADDR tiling) { %s }\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / next(iter(files))


def test_source_is_compiled_for_the_device_of_the_launch(tmp_path):
    kernel, out = load(tmp_path, ENTRY % "*out = __NPU_ARCH__;"), np.zeros(1, np.int64)
    for device, architecture in ("950pr", 3510), ("l300", 3003):
        pm.launch(kernel, out, device=device)
        assert out[0] == architecture


def test_source_for_another_architecture_is_refused_only_on_the_wrong_device(tmp_path):
    kernel = load(tmp_path, "#if __NPU_ARCH__ != 3003\n#error l300 only\n#endif\n" + ENTRY % "*out = 1;")
    pm.launch(kernel, np.zeros(1, np.int64), device="l300")
    with pytest.raises(pm.InputError, match="l300 only"):
        results(kernel, 1)


def test_an_edited_or_shadowing_header_is_seen_by_the_next_load_only(tmp_path):
    path = write(tmp_path, {"k.cpp": '#include "n.h"\n' + ENTRY % "*out = N;", "more/n.h": "#define N 1"})
    kernels = [pm.load_source(path, include_dirs=[tmp_path / "more"])]
    for name, value in ("more/n.h", 2), ("n.h", 3):
        write(tmp_path, {name: f"#define N {value}"})
        kernels.append(pm.load_source(path, include_dirs=[tmp_path / "more"]))
    assert [results(kernel, 1) for kernel in kernels] == [[1], [2], [3]]


def test_a_header_that_a_macro_names_is_never_stale(tmp_path):
    text = "#define TEXT(name) #name\n#include TEXT(n.h)\n" + ENTRY % "*out = N;"
    for value in 1, 2:
        assert results(pm.load_source(write(tmp_path, {"k.cpp": text, "n.h": f"#define N {value}"})), 1) == [value]


def test_a_pickled_kernel_needs_neither_its_files_nor_the_cache(tmp_path, monkeypatch):
    path = write(tmp_path, {"gone/k.cpp": '#include "n.h"\n' + ENTRY % "*out = N;", "gone/n.h": "#define N 4"})
    packed = pickle.dumps(pm.load_source(path))
    path.parent.rename(tmp_path / "elsewhere")
    monkeypatch.setenv("PERFMODEL_CACHE", str(tmp_path / "cache"))
    assert results(pickle.loads(packed), 1) == [4]


def test_headers_are_found_at_any_depth_of_a_checkout(tmp_path):
    files = {"op/k.cpp": '#include "shared/n.h"\n' + ENTRY % "*out = N;", "base/pkg/common/shared/n.h": "#define N 6"}
    assert results(pm.load_source(write(tmp_path, files), sources=[tmp_path / "base"]), 1) == [6]


def test_host_code_and_the_vendors_spellings_do_not_get_in_the_way(tmp_path):
    text = """#include <cstdio>
    #include <vector>
    #include "acl/acl.h"
    #include "op_kernel/math_util.h"
    #define KERNEL extern "C" __global__ [aicore]
    #define CHECK(call) if ((call) != ACL_SUCCESS) return 1
    inline int twice(int n) { return 2 * n; }
    static aclrtStream stream;
    int twice(aclrtStream);
    std::vector<int> sizes = {twice(1)};
    struct Timer { ge::Shape shape; };
    class Table { aclrtStream own; public: using Key = int16_t; static constexpr int KEYS = 3;
        struct Row { Key keys[KEYS]; }; std::vector<Row> rows; };
    int set_up() { CHECK(aclrtCreateStream(&stream)); return 0; }
    KERNEL void k(__gm__ int64_t* out) {
        out[0] = Ops::Base::CeilDiv(twice(5), 4); out[1] = std::is_integral_v<decltype(NULL)>;
        out[2] = sizeof(Table::Row);
    }
    int main() { set_up(); k<<<1, nullptr, stream>>>(nullptr); }"""
    assert results(load(tmp_path, text), 3) == [3, 1, 6]


def test_device_code_that_needs_a_broken_helper_gets_the_helpers_error(tmp_path):
    with pytest.raises(pm.InputError, match=r"kernel.cpp:1:\d+: error: use of undeclared identifier 'typo'"):
        load(tmp_path, "inline int helper() { return typo; }\n" + ENTRY % "*out = helper();" + "int main() {}")


def test_names_that_kernels_use_without_an_include_or_define_themselves(tmp_path):
    text = "constexpr float FLT_EPSILON = 2;" + ENTRY % (
        "out[0] = INT_MAX; out[1] = FLT_MAX > 1e38f; out[2] = FLT_EPSILON; using namespace AscendC;"
        "out[3] = Std::is_floating_point_v<half> + 2 * Std::is_floating_point_v<bfloat16_t>;"
    )
    assert results(load(tmp_path, text), 4) == [2**31 - 1, 1, 2, 1]


def test_a_condition_on_a_type_that_is_not_defined_is_a_warning_beside_defined_ones(tmp_path):
    text = "#if ORIG_DTYPE_X == DT_BF16 && ORIG_DTYPE_BIAS == DT_FLOAT\n#endif\n" + ENTRY % ""
    (finding,) = load(tmp_path, text, defines={"DTYPE_X": "bfloat16_t"}).findings(pm.load_device())
    assert (finding.kind, finding.severity) == ("undefined_macro", "warning") and "DTYPE_BIAS" in finding.message


def test_an_entry_is_found_in_its_namespace(tmp_path):
    text = "namespace outer { namespace inner { template <int N> %s } }" % (ENTRY % "*out = N;")
    assert results(load(tmp_path, text, entry="k<7>"), 1) == [7]


def test_a_gbk_comment_that_would_swallow_a_line_is_named(tmp_path):
    (path := tmp_path / "k.cpp").write_bytes((ENTRY % "// 數據誠\n*out = 1;\n").encode("gbk"))
    assert b"\\\n" in path.read_bytes()
    with pytest.raises(pm.InputError, match=r"k\.cpp:1: .*backslash"):
        pm.load_source(path)


def test_a_condition_on_the_tiling_key_is_compiled_for_each_launch(tmp_path):
    kernel, out = (
        load(tmp_path, "#if TILING_KEY_VAR == 5\n#define N 50\n#else\n#define N 1\n#endif\n" + ENTRY % "*out = N;"),
        np.zeros(1, np.int64),
    )
    for key, expected in (5, 50), (4, 1):
        pm.launch(kernel, out, tiling_key=key)
        assert out[0] == expected


def test_tiling_as_bytes(tmp_path):
    text = "struct PlanTilingData { uint16_t a; float b; int64_t c; };"
    kernel = load(tmp_path, text + WITH_TILING % "GET_TILING_DATA(t, tiling); *out = t.a ? t.a + t.b : t.c;")
    assert results(kernel, 1, struct.pack("<Hxxfq", 0, 0, -9)) == [-9]
    assert results(kernel, 1, bytearray(struct.pack("<Hxxf", 3, 4))) == [7]
    with pytest.raises(pm.InputError, match="byte 8 or later"):
        results(kernel, 1, bytes(8))


def test_a_dict_is_laid_out_as_the_struct_of_its_key(tmp_path):
    text = "struct A { int32_t n, m; }; struct B { int64_t m, n; };" + WITH_TILING % (
        "if (TILING_KEY_IS(0)) { GET_TILING_DATA_WITH_STRUCT(A, t, tiling); *out = t.n; }"
        "else { GET_TILING_DATA_WITH_STRUCT(B, t, tiling); *out = 10 * t.n; }"
    )
    kernel, out = load(tmp_path, text), np.zeros(1, np.int64)
    for key, expected in enumerate([3, 30]):
        pm.launch(kernel, out, {"n": 3, "m": 4}, tiling_key=key)
        assert out[0] == expected


def test_a_struct_may_be_registered_for_some_keys(tmp_path):
    text = """struct A { int32_t n; }; struct B { int64_t unused, n; };
    __global__ void k(__gm__ int64_t* out, GM_ADDR tiling) {
        REGISTER_TILING_DEFAULT(A);
        REGISTER_TILING_FOR_TILINGKEY("TILING_KEY_VAR >= 10", B);
        GET_TILING_DATA(t, tiling); *out = sizeof t + t.n;
    }"""
    kernel, out = load(tmp_path, text), np.zeros(1, np.int64)
    for key, expected in (1, 104), (10, 116):
        pm.launch(kernel, out, {"n": 100}, tiling_key=key)
        assert out[0] == expected


def test_fields_of_every_kind_and_their_defaults(tmp_path):
    text = """constexpr int SIDE = 3; enum class Mode : uint8_t { A, B };
    struct Base { int16_t low = -SIDE; };
    struct Plan : Base { bool on; Mode mode; uint32_t flag : 3, wide : 9;
        half scale = 1.5; uint8_t steps[SIDE] = {7, 8}; };
    __global__ void k(__gm__ int64_t* out, Plan p) {
        out[0] = p.low, out[1] = p.on, out[2] = (int)p.mode, out[3] = p.flag, out[4] = p.wide;
        out[5] = p.scale * 2, out[6] = p.steps[1];
    }"""
    kernel, given = load(tmp_path, text), {"on": True, "mode": 1, "flag": 5, "wide": 300}
    assert results(kernel, 7, given) == [-3, 1, 1, 5, 300, 3, 8]
    assert results(kernel, 7, given | {"scale": 4, "steps": [1], "low": 2}) == [2, 1, 1, 5, 300, 8, 0]
    with pytest.raises(pm.InputError, match=r"'p\.flag' is 8, which does not fit"):
        results(kernel, 7, given | {"flag": 8})


def test_structs_of_the_host_have_the_layout_that_its_build_gives(tmp_path):
    files = {
        "op/op_kernel/k.cpp": WITH_TILING % "GET_TILING_DATA(t, tiling); out[0] = t.part.sizes[2]; out[1] = sizeof t;",
        "op/op_host/tiling.h": """constexpr int32_t AXES = 2; constexpr int32_t MOST = AXES + 1;
            BEGIN_TILING_DATA_DEF(Part) TILING_DATA_FIELD_DEF_ARR(uint32_t, MOST, sizes); END_TILING_DATA_DEF;
            BEGIN_TILING_DATA_DEF(Whole) TILING_DATA_FIELD_DEF(uint8_t, n); TILING_DATA_FIELD_DEF_STRUCT(Part, part);
            END_TILING_DATA_DEF; REGISTER_TILING_DATA_CLASS(PartOp, Part) REGISTER_TILING_DATA_CLASS(Op1, Whole)""",
    }
    kernel = pm.load_source(write(tmp_path, files))
    assert results(kernel, 2, {"part": {"sizes": [1, 2, 3]}}) == [3, 24]
    assert results(kernel, 2, struct.pack("<B7x4I", 0, 4, 5, 6, 0)) == [6, 24]


@pytest.mark.parametrize(
    "statement",
    [
        "DataCopyParams p(65537, 1, 0, 0)",
        "DataCopyParams p(n, 1, 0, 0)",
        "DataCopyParams p(1, 1, 0, 0); p.blockCount = n",
        "DataCopyParams p(1, 1, 0, 0); p.blockCount = 65537",
    ],
)
def test_a_count_too_large_for_its_field_is_reported(tmp_path, statement):
    text = f"""using namespace AscendC;
    __global__ void k(__gm__ float* x, uint32_t n) {{
        GlobalTensor<float> gm; gm.SetGlobalBuffer(x); {statement};
        DataCopy(LocalTensor<float>(TPosition::VECIN, 0, 40000), gm, p);
    }}"""
    with pytest.raises(pm.KernelError, match="field_overflow"):
        pm.launch(load(tmp_path, text), np.zeros(40000, np.float32), 65537)
