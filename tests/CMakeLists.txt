find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/tests/(fuzz|peers|programs)/[^/]*$")
add_executable(tiepoint-tests ${sources})
target_include_directories(tiepoint-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tiepoint-tests PRIVATE
  tiepoint_datasets tiepoint_pipeline Tiepoint::tiepoint SQLite::SQLite3 GTest::gmock
  GTest::gtest_main)
# The code under test is optimised; the tests only need to build quickly.
target_compile_options(tiepoint-tests PRIVATE -O1 -ffp-contract=off)
# Inner loops that stand in for a naive search of 20,000 by 20,000.
set_source_files_properties(matching/naive_matcher.cc PROPERTIES COMPILE_OPTIONS -O3)
# GCC warns of a mismatch wherever it can inline this file's replacement of operator delete.
set_source_files_properties(support/allocations.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
gtest_discover_tests(tiepoint-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER -FullGpu*)
gtest_discover_tests(tiepoint-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER FullGpu*
  PROPERTIES RUN_SERIAL TRUE)

# Ceres takes long to load, so the tests that need it are a program of their own.
add_library(tiepoint_ceres_adjuster STATIC peers/ceres_adjuster.cc)
target_include_directories(tiepoint_ceres_adjuster PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tiepoint_ceres_adjuster PUBLIC tiepoint_multiview PRIVATE Ceres::ceres)
add_executable(tiepoint-ceres-tests peers/adjustment_test.cc multiview/synthetic_scene.cc)
target_link_libraries(tiepoint-ceres-tests PRIVATE tiepoint_ceres_adjuster GTest::gtest_main)
target_compile_options(tiepoint-ceres-tests PRIVATE -O1)
gtest_discover_tests(tiepoint-ceres-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)

add_executable(tiepoint-decode programs/decode.cc)
target_link_libraries(tiepoint-decode PRIVATE tiepoint_image nlohmann_json::nlohmann_json)
add_dependencies(tiepoint-tests tiepoint-decode)

# Without libFuzzer they are only compiled, so that they keep up with the code.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*.cc)
add_custom_target(fuzzers)
if(TIEPOINT_FUZZ)
  # Only code that reads input reports its coverage, which would slow the numerical tests tenfold.
  foreach(module base image video database store export pipeline_options pipeline_poses
      pipeline_request pipeline_runtime cli)
    target_compile_options(tiepoint_${module} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
endif()
foreach(source ${fuzzers})
  cmake_path(GET source STEM name)
  if(TIEPOINT_FUZZ)
    add_executable(fuzz-${name} ${source})
    target_compile_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz-${name} OBJECT ${source})
  endif()
  target_link_libraries(fuzz-${name} PRIVATE tiepoint_cli)
  add_dependencies(fuzzers fuzz-${name})
endforeach()
