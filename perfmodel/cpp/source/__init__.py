"""From a kernel's files to LLVM IR."""
