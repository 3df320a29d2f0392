"""Sorting and merging, against NumPy's stable sort."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensor_calls.harness import on_ub, refused

import perfmodel as pm
from perfmodel import ascendc as ac

TYPES = st.sampled_from([np.float32, np.float16])
SEEDS = st.integers(0, 2**32)


def random_scores(seed, dtype, count):
    """With many ties, both zeros, both infinities and subnormals."""
    rng, tiny = np.random.default_rng(seed), np.finfo(dtype).smallest_subnormal
    scores = np.round(rng.normal(0, 3, count), 1)
    special = rng.random(count) < 0.2
    scores[special] = rng.choice([0.0, -0.0, np.inf, -np.inf, tiny, -tiny], special.sum())
    return scores.astype(dtype), rng.integers(0, 2**32, count, np.uint32)


def records(scores, indices, run):
    """As words, with each `run` of them sorted."""
    order = np.lexsort((-scores, np.arange(len(scores)) // run))
    return np.column_stack([scores.view(f"u{scores.itemsize}"), indices])[order].ravel()


@given(TYPES, SEEDS, st.integers(0, 70) | st.just(255), st.booleans())
def test_sort_and_extract(dtype, seed, repeats, whole):
    count = 32 * repeats
    scores, indices = random_scores(seed, dtype, count + 16)
    dst, spare = np.full(2 * count + 8, 7, np.uint32), np.zeros(2 * count + 8, np.uint32)
    expected, rest = records(scores[:count], indices[:count], count if whole else 32), scores[count:].copy()

    def body(dst, scores, indices, spare):
        dst = dst.reinterpret_cast(dtype)
        ac.sort(dst, scores, indices, spare, repeats, whole)
        ac.extract(scores, indices, dst, repeats)

    run = on_ub(body, dst, scores, indices, spare)
    assert dst.tolist() == expected.tolist() + [7] * 8
    assert scores[:count].view(f"u{scores.itemsize}").tolist() == expected[::2].tolist()
    assert indices[:count].tolist() == expected[1::2].tolist()
    assert scores[count:].tobytes() == rest.tobytes()
    assert ("VBS32" in run.timeline.assumed_opcodes) == bool(repeats)


@given(TYPES, SEEDS, st.lists(st.integers(0, 100), min_size=2, max_size=4))
def test_lists_of_any_length_at_any_record(dtype, seed, lengths):
    scores, indices = random_scores(seed, dtype, sum(lengths))
    starts = np.cumsum([0, *lengths]).tolist()
    lists = [records(scores[a : a + n], indices[a : a + n], 100) for a, n in zip(starts, lengths, strict=False)]
    src, dst = np.concatenate([*lists, np.zeros(8, np.uint32)]), np.full(2 * len(scores) + 8, 7, np.uint32)

    def body(dst, src):
        sources = ac.MrgSortSrcList(*(src[2 * start].reinterpret_cast(dtype) for start in starts[:-1]))
        ac.mrg_sort(dst.reinterpret_cast(dtype), sources, ac.MrgSort4Info(lengths, False, 2 ** len(lengths) - 1))

    on_ub(body, dst, src)
    assert dst.tolist() == records(scores, indices, 400).tolist() + [7] * 8


def merge(dst, src, starts, *info):
    ac.mrg_sort(dst, ac.MrgSortSrcList(*(src[start] for start in starts)), ac.MrgSort4Info(*info))


def test_repeats_merge_four_lists_each():
    scores, indices = random_scores(0, np.float32, 3 * 4 * 12)
    dst = np.zeros(2 * len(scores), np.float32)
    src = records(scores, indices, 12).view(np.float32)
    on_ub(lambda dst, src: merge(dst, src, range(0, 96, 24), [12] * 4, False, 15, 3), dst, src)
    assert dst.view(np.uint32).tolist() == records(scores, indices, 48).tolist()


@pytest.mark.parametrize(
    ("kind", "words", "starts", "info"),
    [
        ("unsupported", "3, 7 or 15", (0, 8), ([4, 4], False, 1)),
        ("unsupported", "end to end", (0, 8, 16, 32), ([4] * 4, False, 15, 2)),
        ("misaligned", "multiple of 8", (0, 9), ([4, 4], False, 3)),
        ("out_of_bounds", "8 B past the end", (0, 120), ([4, 5], False, 3)),
        ("field_overflow", "element_lengths", (0, 8), ([4, 4096], False, 3)),
    ],
)
def test_what_a_merge_refuses(kind, words, starts, info):
    refused(kind, words, lambda dst, src: merge(dst, src, starts, *info), np.zeros(128, "f"), np.zeros(128, "f"))


@pytest.mark.parametrize("merged", [False, True])
def test_one_undefined_score_leaves_the_order_undefined(merged):
    def kernel(y):
        memory = ac.LocalMemAllocator()
        scores, dst, spare = (memory.alloc(ac.float32, 128) for _ in range(3))
        indices = memory.alloc(ac.uint32, 64)
        ac.duplicate(scores, 1.0, 63)
        ac.duplicate(indices, 0, 64)
        ac.sort(dst, scores, indices, spare, 2, merged)
        ac.pipe_barrier(ac.PipeID.PIPE_ALL)
        ac.data_copy(ac.GlobalTensor(y), dst, 128)

    with pytest.raises(pm.KernelError, match="elements 0-127 of" if merged else "elements 64-127 of"):
        pm.launch(kernel, np.zeros(128, np.float32))
