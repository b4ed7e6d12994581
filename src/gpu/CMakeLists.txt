tiepoint_module(gpu
  USES tiepoint_base $<$<BOOL:${TIEPOINT_HAS_CUDA}>:CUDA::cudart_static>
  PRIVATE OpenCL::Headers)
