"""The worked examples of the vendor's documentation."""

import json
import re

import numpy as np
from tensor_calls import oracle
from tensor_calls.harness import ALL, is_float, numpy_type, on_ub, ulps

import perfmodel as pm
from perfmodel import ascendc as ac

TENSOR_NAMES = {"and": "bitwise_and", "or": "bitwise_or"}
UNTOUCHED = 113


def expanded(spec, dtype):
    numbers = []
    for item in spec if isinstance(spec, list) else [spec]:
        if not isinstance(item, dict):
            numbers.append(float(item) if is_float(dtype) else item)
        elif "untouched" in item:
            numbers += [UNTOUCHED] * item["untouched"]
        else:
            numbers += [item["start"] + item["step"] * index for index in range(item["n"])]
    return oracle.rounded(np.array(numbers, float), dtype) if is_float(dtype) else np.array(numbers, dtype)


def tensor_call(name, example, results, sources, count):
    params, function = example["params"], getattr(ac, TENSOR_NAMES.get(name, name))
    operands = [*results, *sources, *([params["scalar"]] if "scalar" in params else [])]
    if name == "truncate":
        return function(*operands, count, ac.RoundMode[f"CAST_{params['round']}"])
    if name == "cast":
        operands.append(ac.RoundMode[f"CAST_{params['round']}"])
    if name == "compare":
        operands.append(ac.CMPMODE[params["mode"]])
    if name == "reduce_sum":
        operands.append(sources[0])
    if example["form"] == "count":
        return function(*operands, count)
    mask = [int(word, 16) for word in params["mask"]] if example["form"] == "mask_bits" else params["mask"]
    return function(
        *operands, mask, params["repeat"], ac.BinaryRepeatParams(*params["blk_stride"], *params["rep_stride"])
    )


@ac.vector_function
def register_call(name, count, scalar, rounding, precise, dst, *sources):
    reg, widest = ac.reg, max(dst.dtype, sources[0].dtype, key=lambda dtype: dtype.size)
    mask, result = reg.update_mask(widest, reg.Counter(count)), reg.RegTensor(dst.dtype)
    registers = [reg.RegTensor(source.dtype) for source in sources]
    loads = {(2, 4): reg.LoadDist.DIST_UNPACK_B16}
    stores = {
        (2, 4): reg.StoreDist.DIST_PACK_B32,
        (1, 2): reg.StoreDist.DIST_PACK_B16,
        (1, 4): reg.StoreDist.DIST_PACK4_B32,
    }
    for register, source in zip(registers, sources, strict=True):
        reg.load_align(register, source, dist=loads.get((source.dtype.size, widest.size), reg.LoadDist.DIST_NORM))
    if name == "cast":
        reg.cast(
            result, *registers, mask, reg.CastTrait(reg.RegLayout.ZERO, round_mode=ac.RoundMode[f"CAST_{rounding}"])
        )
    else:
        getattr(reg, name)(result, *registers, *scalar, mask, **({"precise": True} if precise else {}))
    reg.store_align(dst, result, mask, dist=stores.get((dst.dtype.size, widest.size), reg.StoreDist.DIST_NORM))


def compute(example, results, sources):
    name, params, count = re.sub(r"(?<=.)([A-Z])", r"_\1", example["op"]).lower(), example["params"], sources[0].size

    def body(*tensors):
        saturate = params.get("saturate", False)
        for bit, value in {48: not saturate, 53: saturate, 59: not saturate}.items():
            ac.set_ctrl_spr(bit, bit, value)
        if example["form"] == "reg":
            scalar = (params["scalar"],) if "scalar" in params else ()
            register_call(name, count, scalar, params.get("round"), params.get("keep_subnormals", False), *tensors)
        else:
            tensor_call(name, example, tensors[: len(results)], tensors[len(results) :], count)

    on_ub(body, *results, *sources)


def copy(example, results, sources):
    params, inward = example["params"], example["form"] == "gm_to_ub"
    fields = [params[field] for field in ("block_count", "block_len", "src_stride", "dst_stride")]
    local, remote = (results[0], sources[0]) if inward else (sources[0], results[0])

    def kernel(remote, image):
        gm, image = ac.GlobalTensor(remote), ac.GlobalTensor(image)
        ub = ac.LocalTensor(gm.dtype, ac.TPosition.VECCALC, 0, local.size)
        tensors, whole = (ub, gm) if inward else (gm, ub), ac.DataCopyExtParams(1, local.nbytes)
        ac.data_copy_pad(ub, image, whole)
        ac.pipe_barrier(ALL)
        if example["op"] == "DataCopy":
            ac.data_copy(*tensors, ac.DataCopyParams(*fields))
        else:
            pads = (params.get(field, 0) for field in ("is_pad", "left", "right", "pad_value"))
            mode = ac.PaddingMode.Compact if params.get("compact") else ac.PaddingMode.Normal
            ac.data_copy_pad(*tensors, ac.DataCopyExtParams(*fields), ac.DataCopyPadExtParams(gm.dtype, *pads), mode)
        ac.pipe_barrier(ALL)
        ac.data_copy_pad(image, ub, whole)

    pm.launch(kernel, remote, local)


def agrees(example):
    result, source, inputs = numpy_type(example["dst_type"]), numpy_type(example["src_type"]), example["inputs"]
    expected = [expanded(spec, result) for spec in example["expect"].values()]
    results = [expanded(inputs.get("dst", {"untouched": array.size}), result) for array in expected]
    sources = [expanded(spec, source) for name, spec in inputs.items() if name != "dst"]
    (copy if example["op"].startswith("DataCopy") else compute)(example, results, sources)
    return ulps(np.concatenate(results), np.concatenate(expected)).max() <= example["max_ulp"]


def test_every_worked_example(shared):
    examples = json.loads((shared / "reference/doc_vectors.json").read_text())["vectors"]
    assert examples
    assert [example["id"] for example in examples if not agrees(example)] == []
