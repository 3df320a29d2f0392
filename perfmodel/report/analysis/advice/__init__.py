"""Changes worth making. Each gain comes from changing the recorded programs and timing them again."""

from perfmodel.report.analysis.advice.baseline import Advice, Baseline
from perfmodel.report.analysis.advice.trials import advice_for

__all__ = ["Advice", "Baseline", "advice_for"]
