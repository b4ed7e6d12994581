tiepoint_module(export
  USES tiepoint_image tiepoint_multiview tiepoint_store
  PRIVATE Boost::boost nlohmann_json::nlohmann_json PkgConfig::zip ZLIB::ZLIB ${CMAKE_DL_LIBS})

# HDF5 brings some thirty libraries with it, so it is loaded only when a file needs it.
# Its soname differs between distributions, and is the real file's name up to the major version.
find_library(HDF5_LIBRARY_FILE hdf5 HINTS ${hdf5_LIBRARY_DIRS} REQUIRED)
file(REAL_PATH ${HDF5_LIBRARY_FILE} hdf5_file)
string(REGEX MATCH "libhdf5[^/]*\\.so(\\.[0-9]+)?" hdf5_soname ${hdf5_file})
target_include_directories(tiepoint_export SYSTEM PRIVATE ${hdf5_INCLUDE_DIRS})
set_source_files_properties(hdf5.cc PROPERTIES
  COMPILE_DEFINITIONS TIEPOINT_HDF5_LIBRARY="${hdf5_soname}")
