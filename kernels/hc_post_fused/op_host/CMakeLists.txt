add_modules_sources(
    HOSTNAME ${OPHOST_NAME}
    MODE PRIVATE
    DIR ${CMAKE_CURRENT_SOURCE_DIR}
    OPTYPE hc_post_fused
    ACLNNTYPE aclnn
    COMPUTE_UNIT ascend950
    TILING_DIR arch35
)
