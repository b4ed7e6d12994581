tiepoint_module(gpu
  USES tiepoint_base $<$<BOOL:${TIEPOINT_HAS_CUDA}>:CUDA::cudart_static>)
target_include_directories(tiepoint_gpu SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
