set(CHIPS "ascend910b" "ascend950")
add_modules_sources(OPTYPE scale_add ACLNNTYPE aclnn DEPENDENCIES splitting)
add_kernel_sources(COMPUTE_UNITS ascend910b KERNEL_SRC elsewhere.cpp)
add_kernel_sources(COMPUTE_UNITS ${CHIPS} AUTO_SYNC false # the kernel orders everything by its queues
                   OPTIONS "-DSLOTS=2" "--cce-no-dcache-flush")
