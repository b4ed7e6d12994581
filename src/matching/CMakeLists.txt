tiepoint_module(matching
  SOURCES acceptance.cc cpu_matcher.cc dot_tile.cc dot_tile_arm.cc dot_tile_x86.cc matcher.cc
  CUDA_SOURCES cuda_matcher.cc cuda_search.cu
  USES tiepoint_base tiepoint_gpu
  PRIVATE OpenMP::OpenMP_CXX)
# The guided test must round alike on every back end.
target_compile_options(tiepoint_matching PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off> $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
