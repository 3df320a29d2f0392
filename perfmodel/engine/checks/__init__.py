"""Stage 2: faults, found from the order that flags and barriers impose and never from simulated times."""
