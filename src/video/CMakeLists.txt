tiepoint_module(video USES tiepoint_base tiepoint_image)
# The loops for AVX2 must round as those for SSE2 do, which cannot fuse a product with a sum.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(tiepoint_video PRIVATE -ffp-contract=off)
endif()
