add_library(tiepoint_library SHARED database.cc jobs.cc localizer.cc process.cc stages.cc)
add_library(Tiepoint::tiepoint ALIAS tiepoint_library)
set_target_properties(tiepoint_library PROPERTIES
  OUTPUT_NAME tiepoint EXPORT_NAME tiepoint LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT SKBUILD) # A wheel cannot hold the links.
  set_target_properties(tiepoint_library PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
target_compile_features(tiepoint_library PUBLIC cxx_std_20)
target_include_directories(tiepoint_library PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(tiepoint_library PRIVATE tiepoint_pipeline OpenMP::OpenMP_CXX)
target_compile_definitions(tiepoint_library PRIVATE TIEPOINT_VERSION="${PROJECT_VERSION}")
# Or the CUDA runtime inside it would meet the one in a program that uses it.
target_link_options(tiepoint_library PRIVATE LINKER:--exclude-libs,libcudart_static.a)
