"""Reads the LLVM IR that clang emits: its code, and its debug information."""
