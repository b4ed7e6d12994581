tiepoint_module(matching
  SOURCES acceptance.cc cpu_backend.cc cpu_guided_search.cc cpu_screened_search.cc
    cpu_tile_search.cc dot_tile.cc dot_tile_arm.cc dot_tile_x86.cc matcher.cc opencl_backend.cc
    two_pass.cc
  CUDA_SOURCES cuda_backend.cc cuda_resolve.cu cuda_search_hopper.cu cuda_search_portable.cu
  USES tiepoint_base tiepoint_gpu
  PRIVATE OpenMP::OpenMP_CXX)
tiepoint_embed(matching kOpenClSearchSource
  ../base/portable.h guide_math.h opencl_shape.h opencl_search.cl)
# The guided test must round alike on every back end.
target_compile_options(tiepoint_matching PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off> $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
