"""N-dimensional loads, transposes and special registers, from C++."""

import numpy as np
import pytest
from cpp.running import complaints, first_fault, kernel_of

import perfmodel as pm

FRAME = """
__global__ void k(__gm__ float* x, __gm__ float* y) {{
    GlobalTensor<float> in, out;
    in.SetGlobalBuffer(x + 256 * GetBlockIdx()), out.SetGlobalBuffer(y + 256 * GetBlockIdx());
    LocalTensor<float> a(TPosition::VECCALC, 0, 256), b(TPosition::VECCALC, 1024, 256);
    LocalTensor<float> c(TPosition::VECCALC, 2048, 256);
    DataCopy(a, in, 256), Duplicate(b, 0.0f, 256), PipeBarrier<PIPE_ALL>();
    {}
    PipeBarrier<PIPE_ALL>(), DataCopy(out, b, 256);
}}
"""
X = np.random.default_rng(0).integers(-99, 99, (3, 256)).astype(np.float32)


def result_of(folder, body):
    y = np.zeros_like(X)
    assert not complaints(pm.launch(kernel_of(folder, FRAME.format(body)), X, y, cores=len(X)).findings)
    return y


def filled(rows):
    return np.array([np.pad(np.ravel(row), (0, 256 - np.size(row))) for row in rows])


def test_nd_loads(tmp_path):
    body = """
    MultiCopyParams<float, 2> turned;
    turned.loopInfo = {{1, 16}, {4, 1}, {16, 4}};
    NdDmaDci(), DataCopy(b, in, turned);
    static constexpr NdDmaConfig nearest = {true};
    DataCopy<float, 2, nearest>(b[64], in, NdDmaParams<float, 2>{{{1, 3}, {1, 6}, {3, 2}, {1, 0}, {2, 1}}, 0});
    DataCopy<float, 1>(b[82], in, {{{0}, {1}, {3}, {1}}, -1.5f});
    """
    expected = [
        [
            *x[:64].reshape(4, 16).T.flat,
            *np.pad(x[:6].reshape(2, 3), [(0, 1), (1, 2)], "edge").flat,
            -1.5,
            *x[[0, 0, 0]],
        ]
        for x in X
    ]
    np.testing.assert_array_equal(result_of(tmp_path, body), filled(expected))


@pytest.mark.parametrize(("kind", "suffix"), [("LocalTensor<float>", ""), ("uint64_t", ".GetPhyAddr()")])
def test_transposed_blocks(tmp_path, kind, suffix):
    body = f"""
    {kind} to[16], from[16];
    for (int i = 0; i < 16; i++) to[i] = b[8 * i]{suffix}, from[i] = a[16 * i]{suffix};
    TransDataTo5HD<float>(to, from, {{false, false, 2, 16, 1}});
    """
    np.testing.assert_array_equal(result_of(tmp_path, body), filled(X.reshape(3, 16, 16).transpose(0, 2, 1)))


def test_scalar_code_reads_each_core_s_own_registers(tmp_path):
    body = """
    auto *from = (__ubuf__ float*)a.GetPhyAddr(), *to = (__ubuf__ float*)b.GetPhyAddr();
    ClearSpr<SpecialPurposeReg::AR>();
    __VEC_SCOPE__ {
        Reg::RegTensor<float> data;
        Reg::MaskReg all = Reg::CreateMask<float>(), positive;
        Reg::UnalignReg carry;
        Reg::LoadAlign(data, from), Reg::Compares<float, CMPMODE::GT>(positive, data, 0.0f, all);
        Reg::Squeeze<float, Reg::GatherMaskMode::STORE_REG>(data, data, positive);
        Reg::StoreUnAlign(to, data, carry), Reg::StoreUnAlignPost(to, carry);
    }
    int64_t kept = Reg::GetSpr<SpecialPurposeReg::AR>() / sizeof(float);
    ReduceSum(c, b, c, kept);
    b.SetValue(kept, GetAccVal<float>());
    """
    expected = [[*x[x > 0], x[x > 0].sum()] for x in X[:, :64]]
    np.testing.assert_array_equal(result_of(tmp_path, body), filled(expected))


def test_a_suspended_merge(tmp_path):
    body = """
    Sort32(c, a, b.ReinterpretCast<uint32_t>(), 2);
    uint16_t lengths[4] = {32, 32};
    uint32_t taken[4];
    MrgSort<float, true>(a, MrgSortSrcList<float>(c, c[64], c, c), lengths, taken, 0b11, 1);
    b.SetValue(0, (float)taken[0]), b.SetValue(1, (float)taken[1]);
    """
    lists = X[:, :64].reshape(3, 2, 32)
    expected = [[32, (b > a.min()).sum()] if a.min() >= b.min() else [(a >= b.min()).sum(), 32] for a, b in lists]
    np.testing.assert_array_equal(result_of(tmp_path, body), filled(expected))


def test_the_compare_register(tmp_path):
    body = """
    Compare(a, a[64], CMPMODE::LT, 64, {});
    Select<float, SELMODE::VSEL_CMPMASK_SPR>(b, a, a[64], 1, {});
    GetCmpMask(c);
    LocalTensor<uint64_t> address = c[8].ReinterpretCast<uint64_t>();
    address.SetValue(0, c.GetPhyAddr()), SetCmpMask(address);
    Select<float, SELMODE::VSEL_TENSOR_TENSOR_MODE>(b[64], a[64], a, 1, {});
    SetCmpMask(a), Select(b[128], c.ReinterpretCast<uint8_t>(), a, 1, {});
    """
    expected = [[np.minimum(a, b), np.maximum(a, b), np.where(a < b, a, a[0])] for a, b in X[:, :128].reshape(3, 2, 64)]
    np.testing.assert_array_equal(result_of(tmp_path, body), filled(expected))


def test_unaligned_accesses_by_an_address_register(tmp_path):
    body = """
    auto *from = (__ubuf__ float*)a[3].GetPhyAddr(), *to = (__ubuf__ float*)b[1].GetPhyAddr();
    __VEC_SCOPE__ {
        Reg::RegTensor<float> data;
        Reg::UnalignReg loaded, stored;
        Reg::AddrReg source, target;
        for (uint16_t i = 0; i < 5; i++) {
            source = Reg::CreateAddrReg<float>(i, 20), target = Reg::CreateAddrReg<float>(i, 13);
            Reg::LoadUnAlignPre(loaded, from, source), Reg::LoadUnAlign(data, loaded, from, source, 0);
            Reg::StoreUnAlign(to, data, stored, target);
        }
        Reg::StoreUnAlignPost(to, stored, target);
    }
    """
    expected = [[0, *x[3:103].reshape(5, 20)[:, :13].flat] for x in X]
    np.testing.assert_array_equal(result_of(tmp_path, body), filled(expected))


def test_a_tensor_keeps_its_shape(tmp_path):
    body = """
    uint32_t sizes[] = {4, 64, 3};
    a.SetShapeInfo(ShapeInfo(2, sizes)), c.SetShapeInfo(ShapeInfo(3, sizes)), in.SetShapeInfo(ShapeInfo(2, sizes + 1));
    b(0) = GetShapeSize(a[8].GetShapeInfo()), b(1) = c.GetShapeInfo().shapeDim, b(2) = in.GetShapeInfo().shape[1];
    b(3) = b.GetShapeInfo().shapeDim + 1;
    """
    np.testing.assert_array_equal(result_of(tmp_path, body), filled([[256, 3, 3, 1]] * 3))


SCALAR_LOADS = """
    auto *from = (__ubuf__ float*)a.GetPhyAddr(), *to = (__ubuf__ float*){}.GetPhyAddr();
    DataCopy(a, in[128], 128); {}
    __VEC_SCOPE__ {{
        Reg::RegTensor<float> data;
        for (uint16_t i = 0; i < 2; i++) {{
            Reg::Duplicate(data, from[i]);
            Reg::StoreAlign(to + 64 * (2 * i + (from[5] > 0)), data, Reg::CreateMask<float>());
        }}
    }}
"""
LOADED = "SetFlag<HardEvent::MTE2_V>(0), WaitFlag<HardEvent::MTE2_V>(0);"


@pytest.mark.parametrize("auto_sync", [True, False])
def test_a_vector_function_loads_scalars(tmp_path, auto_sync):
    y, expected = np.zeros_like(X), np.zeros((3, 2, 2, 64), np.float32)
    for rows, x in zip(expected, X[:, 128:], strict=True):
        rows[:, int(x[5] > 0)] = x[:2, None]
    kernel = kernel_of(tmp_path, FRAME.format(SCALAR_LOADS.format("b", LOADED)))
    assert not complaints(pm.launch(kernel, X, y, cores=len(X), auto_sync=auto_sync).findings)
    np.testing.assert_array_equal(y, expected.reshape(3, 256))


@pytest.mark.parametrize(("target", "order", "kind"), [("b", "", "race"), ("a", LOADED, "race")])
def test_scalar_loads_that_may_see_old_bytes(tmp_path, target, order, kind):
    kernel = kernel_of(tmp_path, FRAME.format(SCALAR_LOADS.format(target, order)))
    assert first_fault(kernel, -abs(X), np.zeros_like(X)).kind == kind


def test_a_slice_of_a_tensor_with_a_shape(tmp_path):
    body = """
    uint32_t whole[] = {32, 8}, part[] = {8, 3};
    in.SetShapeInfo(ShapeInfo(2, whole)), b.SetShapeInfo(ShapeInfo(2, part));
    SliceInfo to[] = {{0, 7, 0, 1}, {0, 2, 0, 1}}, from[] = {{5, 12, 0, 1}, {1, 5, 1, 1}};
    DataCopy(b, in, to, from, 2);
    """
    np.testing.assert_array_equal(result_of(tmp_path, body), filled(X.reshape(3, 8, 32)[:, 1:6:2, 5:13]))
