tiepoint_module(geometry
  USES tiepoint_base Eigen3::Eigen
  PRIVATE OpenMP::OpenMP_CXX)
# Ceres's TinySolver is all in its header. Linking the library would load a BLAS at every start.
target_include_directories(tiepoint_geometry SYSTEM PRIVATE
  $<TARGET_PROPERTY:Ceres::ceres,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(tiepoint_geometry PRIVATE -ffp-contract=fast)
