tiepoint_module(features
  SOURCES extractor.cc sift/cpu_describe.cc sift/cpu_detect.cc sift/cpu_extractor.cc
          sift/cpu_strip.cc sift/scale_space.cc surf/cpu_extractor.cc surf/opencl_extractor.cc
          surf/plan.cc
  CUDA_SOURCES cuda_upload.cc sift/cuda_describe.cu sift/cuda_detect.cu sift/cuda_extractor.cc
               sift/cuda_pyramid.cu surf/cuda_extractor.cc surf/cuda_kernels.cu
  USES tiepoint_base tiepoint_gpu
  PRIVATE OpenMP::OpenMP_CXX)
tiepoint_embed(features kOpenClSurfSource
  ../base/portable.h fast_math.h surf/integral_math.h surf/detect_math.h surf/describe_math.h
  surf/gpu_shape.h surf/gpu_steps.h surf/opencl_kernels.cl)
target_compile_options(tiepoint_features PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=fast> $<$<COMPILE_LANGUAGE:CUDA>:--use_fast_math>)
