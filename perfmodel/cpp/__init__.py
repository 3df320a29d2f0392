"""Compiles and runs C++: kernels, and the host code that launches them."""
