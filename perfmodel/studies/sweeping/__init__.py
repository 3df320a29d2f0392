"""Many runs: every combination of some parameter values, and the best tiling among them."""

from perfmodel.studies.sweeping.sweeps import sweep
from perfmodel.studies.sweeping.tuning import Tuning, tune

__all__ = ["Tuning", "sweep", "tune"]
