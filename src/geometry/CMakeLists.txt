tiepoint_module(geometry
  SOURCES calibration.cc camera_model.cc correspondences.cc decompose.cc essential_solver.cc
          guided.cc least_squares.cc lens.cc lens_fit.cc linear_solvers.cc overlay.cc refine.cc
          residuals.cc rim.cc scoring.cc screening.cc spread.cc stored_geometry.cc two_view_fit.cc
          verify.cc view_graph.cc
  USES tiepoint_base Eigen3::Eigen
  PRIVATE OpenMP::OpenMP_CXX)
# Ceres's TinySolver is all in its header. Linking the library would load a BLAS at every start.
target_include_directories(tiepoint_geometry SYSTEM PRIVATE
  $<TARGET_PROPERTY:Ceres::ceres,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(tiepoint_geometry PRIVATE -ffp-contract=fast)
