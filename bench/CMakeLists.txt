find_package(benchmark REQUIRED)

add_executable(tiepoint-bench stages.cc)
target_link_libraries(tiepoint-bench PRIVATE tiepoint_pipeline benchmark::benchmark)

add_executable(tiepoint-ablation ablation/conditions.cc ablation/main.cc ablation/scene.cc)
target_include_directories(tiepoint-ablation PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tiepoint-ablation PRIVATE tiepoint_database tiepoint_multiview)
# The code that it times is optimised; its own only needs to build quickly.
target_compile_options(tiepoint-ablation PRIVATE -O1)

if(TARGET tiepoint_ceres_adjuster)
  add_executable(tiepoint-align-on-ceres align_on_ceres.cc)
  target_link_libraries(tiepoint-align-on-ceres PRIVATE tiepoint_ceres_adjuster tiepoint_pipeline)
endif()

find_library(DLIB_LIBRARY dlib)
if(DLIB_LIBRARY)
  add_executable(tiepoint-surf-peer surf_peer.cc)
  target_link_libraries(tiepoint-surf-peer PRIVATE tiepoint_features tiepoint_image ${DLIB_LIBRARY} blas)
  # dlib's SURF is all in its headers, and this gives it the vectors that Tiepoint picks at run time.
  target_compile_options(tiepoint-surf-peer PRIVATE -march=native)
endif()
