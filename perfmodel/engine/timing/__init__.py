"""Stage 3: when each operation runs. The only user of SimPy."""
