"""Tensor-level calls. Each is a vector function in the kernel language, as the vendor's are."""
