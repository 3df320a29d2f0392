"""Changes worth making. Each gain comes from changing the recorded programs and timing them again."""

from perfmodel.report.analysis.advice.advised_run import Advice, AdvisedRun
from perfmodel.report.analysis.advice.trials import advice_for

__all__ = ["Advice", "AdvisedRun", "advice_for"]
