"""The arithmetic of the scores, on made-up outcomes."""

import pytest

from perfmodel.studies.validation.report import as_text, parity_plot
from perfmodel.studies.validation.scoring import CaseScore, Scores


def test_families_count_alike_and_styles_are_scored_apart():
    scores = Scores(
        "us",
        [
            CaseScore("a", "one", "A", 100, 110, measured_on="silicon"),
            CaseScore("b", "one", "B", 5, 3.5, measured_on="silicon"),
            CaseScore("c", "two", "A", 5, 5.2, unit="cycles", measured_on="simulator"),
            CaseScore("d", "two", "A", 50, 25, style="simt", measured_on="silicon"),
            CaseScore("e", "two", "C", 1, 9),
        ],
    )
    simd, simt = (scores.to_dict()["styles"][style] for style in ("simd", "simt"))
    assert [simd["score"], simd["bias"], simd["short_score"], simt["score"]] == pytest.approx([0.12, -0.03, 0.3, 0.5])
    assert "4 cases, measured 3 on silicon, 1 on a simulator" in as_text(scores)


def test_only_versions_that_measure_apart_are_ranked_and_a_tie_is_wrong():
    times = {"a": (10, 9), "b": (10.3, 8), "c": (20, 9), "d": (40, 30)}
    scores = Scores("us", [CaseScore(name, "f", "A", *pair, ladder="k") for name, pair in times.items()])
    assert scores.to_dict()["ladder_pairs"] == {"pairs": 5, "in_order": 4}
    assert "a measures faster than c" in as_text(scores)


def test_the_error_of_differences_ignores_a_common_factor_and_versions_far_apart():
    times = {"a": (10, 20), "b": (12, 26.4), "c": (100, 100)}
    scores = Scores("us", [CaseScore(name, "f", "A", *pair, ladder="k") for name, pair in times.items()])
    assert scores.difference_score == pytest.approx(0.1)


def test_the_plot_scores_each_chip_apart():
    outcomes = [CaseScore("a", "one", "A", 100, 110, chip="First"), CaseScore("b", "two", "A", 100, 70, chip="Second")]
    assert parity_plot(Scores("us", outcomes)).get_suptitle().endswith("First 10.0%, Second 30.0%")
