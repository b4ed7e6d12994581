# This folder builds on its own against an installed Tiepoint, and as part of Tiepoint's tests.
cmake_minimum_required(VERSION 3.22)
project(TiepointExamples CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(Tiepoint 0.2 REQUIRED)
else()
  link_libraries(tiepoint_flags)
endif()

foreach(example frame_stream two_photos whole_job)
  add_executable(${example} ${example}.cc)
  target_link_libraries(${example} PRIVATE Tiepoint::tiepoint)
endforeach()
