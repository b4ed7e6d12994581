tiepoint_module(matching
  USES tiepoint_base tiepoint_gpu
  PRIVATE Boost::boost OpenMP::OpenMP_CXX)
tiepoint_embed(matching kOpenClSearchSource
  ../base/portable.h ../base/guide_point.h guide_math.h opencl_shape.h opencl_dot.cl
  opencl_search.cl opencl_guided_search.cl)
# No product is fused with a sum, so that the guided test rounds alike on every back end.
target_compile_options(tiepoint_matching PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off> $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
