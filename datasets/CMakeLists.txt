add_library(tiepoint_datasets STATIC
  captures.cc ground.cc image_files.cc renderer.cc rig_walk.cc scenes.cc survey.cc terrain.cc texture.cc
  spherical_walk.cc turntable.cc)
target_include_directories(tiepoint_datasets PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tiepoint_datasets
  PUBLIC tiepoint_geometry tiepoint_image
  PRIVATE JPEG::JPEG OpenMP::OpenMP_CXX PNG::PNG)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  # They only supply the tests' photos, and would take most of their time.
  set_source_files_properties(ground.cc renderer.cc survey.cc terrain.cc texture.cc
    PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-O3;-DNDEBUG")
endif()

add_executable(tiepoint-render render_main.cc)
target_link_libraries(tiepoint-render PRIVATE tiepoint_datasets Boost::program_options
  OpenMP::OpenMP_CXX)
