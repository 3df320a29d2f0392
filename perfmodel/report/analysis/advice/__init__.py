"""Changes worth making. Each gain comes from changing the recorded programs and timing them again."""

from perfmodel.report.analysis.advice.trials import Advice, Baseline, advice_for

__all__ = ["Advice", "Baseline", "advice_for"]
