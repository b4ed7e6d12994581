tiepoint_module(pairing
  SOURCES block_order.cc by_order.cc by_position.cc codebook.cc follow_up.cc options.cc rules.cc
          similar.cc
  CUDA_SOURCES cuda_similar.cu
  USES tiepoint_base tiepoint_matching
  PRIVATE Eigen3::Eigen nanoflann::nanoflann)
