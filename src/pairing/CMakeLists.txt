tiepoint_module(pairing
  USES tiepoint_base tiepoint_gpu tiepoint_matching
  PRIVATE Eigen3::Eigen nanoflann::nanoflann)
