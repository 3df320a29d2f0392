add_kernel_sources(KERNEL_SRC arch35/totals.cpp COMPUTE_UNITS ascend950)
