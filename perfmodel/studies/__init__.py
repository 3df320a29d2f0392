"""Questions that take many runs: sweeps, tuning, comparisons, validation and fitting."""
