"""Plain records that every stage shares. Nothing here imports LLVM or SimPy."""
