tiepoint_module(gpu
  SOURCES devices.cc memory_budget.cc opencl.cc
  CUDA_SOURCES probe.cu runtime.cc
  USES tiepoint_base $<$<BOOL:${TIEPOINT_HAS_CUDA}>:CUDA::cudart_static>
  PRIVATE OpenCL::Headers)
