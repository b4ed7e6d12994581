find_package(benchmark REQUIRED)

add_executable(tiepoint-bench stages.cc)
target_link_libraries(tiepoint-bench PRIVATE tiepoint_pipeline benchmark::benchmark)

find_library(DLIB_LIBRARY dlib)
if(DLIB_LIBRARY)
  add_executable(tiepoint-surf-peer surf_peer.cc)
  target_link_libraries(tiepoint-surf-peer PRIVATE tiepoint_features tiepoint_image ${DLIB_LIBRARY} blas)
  # dlib's SURF is all in its headers, and this gives it the vectors that Tiepoint picks at run time.
  target_compile_options(tiepoint-surf-peer PRIVATE -march=native)
endif()
