"""Runs compiled kernels: machine code logs each core's calls, and Python plays them in the kernel language."""
