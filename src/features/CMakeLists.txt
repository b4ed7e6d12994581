tiepoint_module(features
  USES tiepoint_base tiepoint_gpu
  PRIVATE OpenMP::OpenMP_CXX)
tiepoint_embed(features kOpenClSiftSource
  ../base/portable.h fast_math.h grey_math.h opencl_image.cl sift/opencl_shape.h
  sift/opencl_scale_space.cl sift/detect_math.h sift/vote_math.h sift/opencl_pyramid.cl
  sift/opencl_detect.cl sift/opencl_describe.cl)
tiepoint_embed(features kOpenClSurfSource
  ../base/portable.h fast_math.h surf/integral_math.h surf/detect_math.h surf/describe_math.h
  surf/gpu_shape.h surf/gpu_steps.h surf/opencl_kernels.cl)
target_compile_options(tiepoint_features PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=fast> $<$<COMPILE_LANGUAGE:CUDA>:--use_fast_math>)
