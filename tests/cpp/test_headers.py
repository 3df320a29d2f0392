"""Each form of a call in C++ does what the kernel language's call does, with none of its arguments lost."""

import numpy as np
import pytest
from cpp.support import load

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

SIZE = 512
KERNEL = """using namespace AscendC;
using namespace AscendC::Reg;
constexpr DivConfig EXACT{DivAlgo::PRECISION_0ULP_FTZ_FALSE};
constexpr DivSpecificMode EXACT_MODE{MaskMergeMode::ZEROING, false, DivAlgo::PRECISION_0ULP_FTZ_FALSE};
using Tensor = const LocalTensor<float>&;
constexpr BinaryConfig FIRST{0};
constexpr CastTrait ODD_LANES{RegLayout::ONE, SatMode::NO_SAT, MaskMergeMode::ZEROING, RoundMode::CAST_FLOOR};
constexpr auto UPDATE = PostLiteral::POST_MODE_UPDATE;
__global__ void k(__gm__ float* x, __gm__ float* y) {
    TPipe pipe; TBuf<> first, second, third; GlobalTensor<float> in, out;
    pipe.InitBuffer(first, 2048); pipe.InitBuffer(second, 2048); pipe.InitBuffer(third, 2048);
    in.SetGlobalBuffer(x); out.SetGlobalBuffer(y);
    auto a = first.Get<float>(), b = second.Get<float>(), c = third.Get<float>();
    auto bits = c.ReinterpretCast<uint8_t>();
    auto from = (__ubuf__ float*)a.GetPhyAddr(), to = (__ubuf__ float*)b.GetPhyAddr();
    uint64_t words[2] = {0xf0f0, 0};
    DataCopy(a, in, 512); DataCopy(b, out, 512); DataCopy(c, in[512], 512); PipeBarrier<PIPE_ALL>();
    %s
    PipeBarrier<PIPE_ALL>(); DataCopy(out, b, 512);
}"""
IN_SCOPE = """__VEC_SCOPE__ { RegTensor<float> r, s;
    MaskReg all = CreateMask<float>(), few = CreateMask<float, MaskPattern::VL8>();
    LoadAlign(r, from); LoadAlign(s, from + 64); %s; }"""

UNARY, BINARY = ac.UnaryRepeatParams(1, 2, 8, 16), ac.BinaryRepeatParams(1, 1, 2, 8, 8, 16)
F32, GT = ac.float32, ac.CMPMODE.GT


def bits(c):
    return c.reinterpret_cast(ac.uint8)


TENSOR_FORMS = {
    "Sub(b, a, c, 100)": lambda a, b, c: ac.sub(b, a, c, 100),
    "Sub(b, a, c, 40, 2, {1, 1, 2, 8, 8, 16})": lambda a, b, c: ac.sub(b, a, c, 40, 2, BINARY),
    "void (*call)(Tensor, Tensor, Tensor, const int32_t&) = Mul; call(b, a, c, 100)": (
        lambda a, b, c: ac.mul(b, a, c, 100)
    ),
    "Abs(b, a, words, 2, {1, 2, 8, 16})": lambda a, b, c: ac.abs(b, a, [0xF0F0, 0], 2, UNARY),
    "SetVectorMask<float>(9); Relu<float, false>(b, a, MASK_PLACEHOLDER, 2, {1, 2, 8, 16}); ResetMask()": (
        lambda a, b, c: (ac.set_vector_mask(9, dtype=F32), ac.relu(b, a, 0, 2, UNARY, False), ac.reset_mask())
    ),
    "Div<float, EXACT>(b, a, c, 99)": lambda a, b, c: ac.div(b, a, c, 99, algo=ac.DivAlgo.PRECISION_0ULP_FTZ_FALSE),
    "Muls<float, float>(b, a, 3, 70)": lambda a, b, c: ac.muls(b, a, 3.0, 70),
    "Subs(b, 5.0f, a, 70)": lambda a, b, c: ac.subs(b, 5.0, a, 70),
    "Divs(b, a, c[8], 70)": lambda a, b, c: ac.divs(b, a, c[8], 70),
    "Subs<float, true, FIRST>(b, a, c, 70)": lambda a, b, c: ac.subs(b, a, c, 70, scalar_tensor_index=0),
    "Axpy(b, a, 0.5f, 40, 2, {1, 2, 8, 16})": lambda a, b, c: ac.axpy(b, a, 0.5, 40, 2, UNARY),
    "Cast(b.ReinterpretCast<int32_t>(), a, RoundMode::CAST_CEIL, 90)": (
        lambda a, b, c: ac.cast(b.reinterpret_cast(ac.int32), a, ac.RoundMode.CAST_CEIL, 90)
    ),
    "Truncate<float, RoundMode::CAST_FLOOR>(b, a, 90)": lambda a, b, c: ac.truncate(b, a, 90, ac.RoundMode.CAST_FLOOR),
    "Duplicate(b, 2.5f, 20, 2, 2, 16)": lambda a, b, c: ac.duplicate(b, 2.5, 20, 2, 2, 16),
    "b.ReinterpretCast<uint8_t>() = a < c": lambda a, b, c: ac.compare(bits(b), a, c, ac.CMPMODE.LT, 512),
    "MulsCast(b.ReinterpretCast<half>(), 3, a, 90)": lambda a, b, c: ac.muls_cast(
        b.reinterpret_cast(ac.half), a, 3, 90
    ),
    "float s[16] = {0.25f, 2}; int16_t o[16] = {-3}; bool m[16] = {true}; "
    "SetDeqScale(c.ReinterpretCast<uint64_t>(), VdeqInfo(s, o, m)); PipeBarrier<PIPE_ALL>(); "
    "CastDeq<int8_t, int16_t, true, false>(b.ReinterpretCast<int8_t>(), a.ReinterpretCast<int16_t>(), 128)": (
        lambda a, b, c: (
            ac.set_deq_scale(c, ac.VdeqInfo([0.25, 2] + [0] * 14, [-3] + [0] * 15, [True] + [False] * 15)),
            ac.pipe_barrier(ac.PipeID.PIPE_ALL),
            ac.cast_deq(b.reinterpret_cast(ac.int8), a.reinterpret_cast(ac.int16), 128, half_block=False),
        )
    ),
    "Duplicate(b, a[8], 20)": lambda a, b, c: ac.duplicate(b, a[8], 20),
    "CreateVecIndex(b, 3.0f, 20, 2, 1, 16)": lambda a, b, c: ac.create_vec_index(b, 3.0, 20, 2, 1, 16),
    "ArithProgression(b, 1.0f, 0.5f, 50)": lambda a, b, c: ac.arange(b, 1.0, 0.5, 50),
    "Brcb(b, a, 2, {1, 16})": lambda a, b, c: ac.brcb(b, a, 2, ac.BrcbRepeatParams(1, 16)),
    "Copy(b, a, 30, 2, {1, 2, 8, 16})": lambda a, b, c: ac.copy(b, a, 30, 2, ac.CopyRepeatParams(1, 2, 8, 16)),
    "Compares(bits, a, 0.0f, CMPMODE::GT, 128); Select(b, bits, a, 7.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 128)": (
        lambda a, b, c: (
            ac.compares(bits(c), a, 0.0, GT, 128),
            ac.select(b, bits(c), a, 7.0, ac.SelMode.VSEL_TENSOR_SCALAR_MODE, 128),
        )
    ),
    "Compare(bits, a, a[64], CMPMODE::GT, 64); Select(b, bits, a, a[64], SELMODE::VSEL_TENSOR_TENSOR_MODE, 64)": (
        lambda a, b, c: (
            ac.compare(bits(c), a, a[64], GT, 64),
            ac.select(b, bits(c), a, a[64], ac.SelMode.VSEL_TENSOR_TENSOR_MODE, 64),
        )
    ),
    "DeInterleave(b, b[256], a, 128)": lambda a, b, c: ac.deinterleave(b, b[256], a, count=128),
    "uint64_t n; AscendC::GatherMask(b, a, 2, false, 0, {1, 2, 8, 0}, n); b.SetValue(500, (float)n)": (
        lambda a, b, c: b.set_value(500, ac.gather_mask(b, a, 2, False, 0, ac.GatherMaskParams(1, 2, 8, 0)))
    ),
    "ReduceMax(b, a, c, 200, true)": lambda a, b, c: ac.reduce_max(b, a, c, 200, cal_index=True),
    "ReduceSum(b, a, c, 30, 3, 16)": lambda a, b, c: ac.reduce_sum(b, a, c, 30, 3, 16),
    "WholeReduceMin(b, a, 30, 3, 2, 1, 16, ReduceOrder::ORDER_ONLY_VALUE)": (
        lambda a, b, c: ac.whole_reduce_min(b, a, 30, 3, 2, 1, 16, ac.ReduceOrder.ORDER_ONLY_VALUE)
    ),
    "BlockReduceSum(b, a, 3, 64, 2, 1, 16)": lambda a, b, c: ac.block_reduce_sum(b, a, 3, 64, 2, 1, 16),
    "RepeatReduceSum(b, a, 3, 30, 0, 1, 2, 16)": lambda a, b, c: ac.repeat_reduce_sum(b, a, 3, 30, 0, 1, 2, 16),
    "AscendC::ReduceDataBlock<ReduceType::MAX>(b, a, 64, 3, 2, 1, 16)": (
        lambda a, b, c: ac.block_reduce_max(b, a, 3, 64, 2, 1, 16)
    ),
    "ReduceRepeat<ReduceType::SUM>(b, a, 30, 3, 2, 1, 16)": lambda a, b, c: ac.whole_reduce_sum(b, a, 30, 3, 2, 1, 16),
    "a.SetSize(70); Sigmoid(b, a, bits)": lambda a, b, c: ac.adv.sigmoid(b, a, 70, bits(c)),
    "DataCopy(b, a, {3, 2, 1, 4})": lambda a, b, c: ac.data_copy(b, a, ac.DataCopyParams(3, 2, 1, 4)),
}


def stored(statement):
    def body(r, s, source, target, every, few):
        statement(r, s, source, every, few)
        reg.store_align(target, r, every)

    return body


def unaligned(r, s, source, target, every, few):
    reading, writing, loads, stores = reg.Cursor(source + 3), reg.Cursor(target + 1), reg.UnalignReg(), reg.UnalignReg()
    reg.load_unalign_pre(loads, reading)
    for _ in range(2):
        reg.load_unalign(r, loads, reading, 10)
        reg.store_unalign(writing, r, stores, 7)
    reg.store_unalign_post(writing, stores, 0)


def stepping(r, s, source, target, every, few):
    reading, writing = reg.Cursor(source), reg.Cursor(target)
    for _ in range(2):
        reg.load_blocks(r, reading, 2, every, 1)
        reg.store_align(writing, r, few, step=16)


STORE = "; StoreAlign(to, r, all)"
REGISTER_FORMS = {
    "Add<float, MaskMergeMode::MERGING>(r, s, s, few)" + STORE: stored(
        lambda r, s, p, every, few: reg.add(r, s, s, few, reg.MaskMergeMode.MERGING)
    ),
    "Div<float, &EXACT_MODE>(r, r, s, all)" + STORE: stored(
        lambda r, s, p, every, few: reg.div(r, r, s, every, algo=ac.DivAlgo.PRECISION_0ULP_FTZ_FALSE)
    ),
    "Duplicate<float, HighLowPart::HIGHEST>(r, s, all)" + STORE: stored(
        lambda r, s, p, every, few: reg.duplicate(r, s, every, pos=reg.HighLowPart.HIGHEST)
    ),
    "Cast<half, float, ODD_LANES>((RegTensor<half>&)r, s, all)" + STORE: stored(
        lambda r, s, p, every, few: reg.cast(
            r.view(ac.half),
            s,
            every,
            reg.CastTrait(reg.RegLayout.ONE, reg.SatMode.NO_SAT, reg.MaskMergeMode.ZEROING, ac.RoundMode.CAST_FLOOR),
        )
    ),
    "ReduceMaxWithDataBlock(r, s, all)" + STORE: stored(
        lambda r, s, p, every, few: reg.reduce_data_block(r, s, every, ac.ReduceType.MAX)
    ),
    "Arange<float, IndexOrder::DECREASE_ORDER>(r, 4)" + STORE: stored(
        lambda r, s, p, every, few: reg.arange(r, 4.0, reg.IndexOrder.DECREASE_ORDER)
    ),
    "CompareScalar<float, CMPMODE::GT>(few, s, 0, all); MaskNot(few, few, all); Select(r, r, s, few)" + STORE: stored(
        lambda r, s, p, every, few: (
            reg.compares(few, s, 0.0, every, GT),
            reg.mask_not(few, few, every),
            reg.select(r, r, s, few),
        )
    ),
    "DataCopy<float, LoadDist::DIST_DINTLV_B32>(s, r, from, CreateAddrReg<float>(2, 16, 1, 8))" + STORE: stored(
        lambda r, s, p, every, few: reg.load_align(
            s, r, p, dist=reg.LoadDist.DIST_DINTLV_B32, offset=reg.create_addr_reg(F32, 2, 16, 1, 8)
        )
    ),
    "LoadAlign<float, PostLiteral::POST_MODE_NORMAL>(r, from, 24)" + STORE: stored(
        lambda r, s, p, every, few: reg.load_align(r, p + 24)
    ),
    """UnalignReg loads, stores; from += 3; to += 1; LoadUnAlignPre(loads, from);
    LoadUnAlign(r, loads, from, 10); StoreUnAlign(to, r, stores, 7);
    LoadUnAlign(r, loads, from, 10); StoreUnAlign(to, r, stores, 7); StoreUnAlignPost(to, stores, 0)""": unaligned,
    2
    * """LoadAlign<float, DataCopyMode::DATA_BLOCK_COPY, UPDATE>(r, from, 2, 1, all);
    StoreAlign<float, UPDATE>(to, r, 16, few);""": stepping,
}


def in_registers(body):
    @ac.vector_function
    def function(source, target):
        r, s = reg.RegTensor(F32), reg.RegTensor(F32)
        every, few = reg.create_mask(F32), reg.create_mask(F32, reg.MaskPattern.VL8)
        reg.load_align(r, source)
        reg.load_align(s, source + 64)
        body(r, s, source, target, every, few)

    return lambda a, b, c: function(a.get_phy_addr(), b.get_phy_addr())


FORMS = list((TENSOR_FORMS | {IN_SCOPE % text: in_registers(body) for text, body in REGISTER_FORMS.items()}).items())


def in_python(x, y, statement):
    pipe, buffers = ac.TPipe(), [ac.TBuf() for _ in range(3)]
    for buffer in buffers:
        pipe.init_buffer(buffer, 4 * SIZE)
    (a, b, c), source, target = (buffer.get(F32) for buffer in buffers), ac.GlobalTensor(x), ac.GlobalTensor(y)
    for tensor, window in (a, source), (b, target), (c, source[SIZE]):
        ac.data_copy(tensor, window, SIZE)
    ac.pipe_barrier(ac.PipeID.PIPE_ALL)
    statement(a, b, c)
    ac.pipe_barrier(ac.PipeID.PIPE_ALL)
    ac.data_copy(target, b, SIZE)


@pytest.fixture(scope="module")
def every_form(tmp_path_factory):
    branches = "\n".join(f"if (TILING_KEY_IS({key})) {{ {text}; }}" for key, (text, _) in enumerate(FORMS))
    return load(tmp_path_factory.mktemp("forms"), KERNEL % branches)


@pytest.mark.parametrize("key", range(len(FORMS)), ids=[text[:40] for text in (*TENSOR_FORMS, *REGISTER_FORMS)])
def test_form_has_the_bits_and_the_vector_time_of_its_call(every_form, key):
    x = np.random.default_rng(key).normal(0, 3, 2 * SIZE).astype(np.float32)
    found, expected = np.ones(SIZE, np.float32), np.ones(SIZE, np.float32)
    runs = pm.launch(every_form, x, found, tiling_key=key), pm.launch(in_python, x, expected, FORMS[key][1])
    assert found.tobytes() == expected.tobytes() != np.ones(SIZE, np.float32).tobytes()
    durations = [run.events.query("pipe == 'V'").eval("end - start").sum() for run in runs]
    assert durations[0] == pytest.approx(durations[1])


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("Mul<float, MaskMergeMode::MERGING>(r, r, s, all)", "Mul takes only MaskMergeMode::ZEROING"),
        ("Add<half>(r, r, s, all)", "not the type of its register"),
        ("RegTensor<half> h; Cast(h, r, all)", "Cast needs ZEROING or MERGING"),
        ("RegTensor<bfloat16_t> h; Cast<bfloat16_t, float, UNROUNDED>(h, r, all)", "cannot take RoundMode::CAST_NONE"),
    ],
)
def test_what_the_vendor_asserts_against_does_not_compile(tmp_path, statement, message):
    trait = "static constexpr CastTrait UNROUNDED{RegLayout::ZERO, {}, MaskMergeMode::ZEROING, RoundMode::CAST_NONE};"
    with pytest.raises(pm.InputError, match=rf"(?s){message}.*kernel.cpp:\d+"):
        load(tmp_path, KERNEL % (trait + IN_SCOPE % statement))


def carrying(count):
    loads = "".join(f"LoadUnAlignPre(u{n}, from + 1); LoadUnAlign(r, u{n}, from + 1);\n" for n in range(count))
    registers = ", ".join(f"u{n}" for n in range(count))
    return KERNEL % (IN_SCOPE % f"UnalignReg {registers}; for (uint16_t i = 0; i < 2; i++) {{ {loads} }}")


def test_a_fifth_register_for_unaligned_loads_is_refused(tmp_path):
    assert load(tmp_path, carrying(4)).findings(pm.load_device()) == []
    with pytest.raises(pm.KernelError, match="device_compiler: this is a fifth register for unaligned loads"):
        load(tmp_path, carrying(5))


@pytest.mark.parametrize(
    ("parameters", "body", "warning"),
    [
        ("__ubuf__ float* p, float scale", "", None),
        ("__ubuf__ float* p, float& scale", "", "'scale' is a reference"),
        ("__ubuf__ float* p, float scale", "inner();", "calls a __simd_vf__ function"),
    ],
)
def test_a_vector_function_is_warned_of_what_the_vendor_does_not_support(tmp_path, parameters, body, warning):
    text = f"""__simd_vf__ inline void inner() {{}}
    __simd_vf__ inline void outer({parameters}) {{ {body} }}
    __global__ void k() {{ float scale = 2; asc_vf_call<outer>((__ubuf__ float*)0, scale); }}"""
    found = [f for f in load(tmp_path, text).findings(pm.load_device()) if f.kind == "device_compiler"]
    assert [(warning in f.message, f.severity) for f in found] == [(True, "warning")] * bool(warning)


@pytest.mark.parametrize("bits", [32, 64])
def test_the_magic_number_and_shift_divide(tmp_path, bits):
    text = "__global__ void k(__gm__ WORD* out, WORD n) { AscendC::GetUintDivMagicAndShift(out[0], out[1], n); }"
    kernel, out = load(tmp_path, text, defines={"WORD": f"uint{bits}_t"}), np.zeros(2, f"uint{bits}")
    for divisor in 1, 7, 64, 1_000_003:
        pm.launch(kernel, out, divisor)
        magic, shift = out.tolist()
        assert all((n * magic >> bits) + n >> shift == n // divisor for n in (0, 6, divisor, 2 ** (bits - 1) - 1))


def test_scalar_helpers_give_the_documented_values(tmp_path):
    text = """using namespace AscendC;
    __global__ void k(__gm__ float* out, float x) {
        *out++ = ScalarCast<float, int32_t, RoundMode::CAST_ROUND>(x);
        *out++ = ScalarCast<float, int32_t, RoundMode::CAST_RINT>(x);
        *out++ = ScalarCast<float, half, RoundMode::CAST_ODD>(1 + x / 25000);
        *out++ = NumericLimits<half>::Max(); *out++ = NumericLimits<bfloat16_t>::Min();
        *out++ = NumericLimits<float>::Lowest();
        *out++ = ToFloat(fp8_e4m3fn_t(x + 0.1f)); *out++ = ScalarGetSFFValue<1>(40); *out++ = CountLeadingZero(1);
    }"""
    out = np.zeros(9, np.float32)
    pm.launch(load(tmp_path, text), out, 2.5)
    assert out.tolist() == [3, 2, 1 + 2**-10, 65504, 2**-126, np.finfo(np.float32).min, 2.5, 3, 63]
