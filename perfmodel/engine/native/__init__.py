"""Machine code for the host: a small LLVM IR writer, exact number routines and the compiler."""
