# The queues order everything, so the compiler need not add synchronisation.
add_kernel_sources(
    KERNEL_SRC hc_post_fused.cpp
    COMPUTE_UNITS ascend950
    AUTO_SYNC false
)
