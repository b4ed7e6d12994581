tiepoint_module(features
  SOURCES extractor.cc sift/cpu_describe.cc sift/cpu_detect.cc sift/cpu_extractor.cc
          sift/cpu_strip.cc sift/scale_space.cc
  CUDA_SOURCES sift/cuda_describe.cu sift/cuda_detect.cu sift/cuda_extractor.cc
               sift/cuda_pyramid.cu sift/cuda_rank.cu
  USES tiepoint_base tiepoint_gpu
  PRIVATE OpenMP::OpenMP_CXX)
target_compile_options(tiepoint_features PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=fast> $<$<COMPILE_LANGUAGE:CUDA>:--use_fast_math>)
