# Adds to the manylinux wheel what auditwheel cannot find by itself: the libraries that Tiepoint
# loads only when a job needs them, and the licences of all that the wheel holds.

if(NOT TIEPOINT_HAS_CUDA)
  message(FATAL_ERROR "The wheel must have CUDA. ${TIEPOINT_GPU_REPORT}")
endif()

find_library(HEIF_LIBRARY_FILE heif HINTS ${heif_LIBRARY_DIRS} REQUIRED)
foreach(link ${HEIF_LIBRARY_FILE} ${HDF5_LIBRARY_FILE})
  # A wheel cannot hold links, so the file takes the name by which it is loaded.
  file(REAL_PATH ${link} library)
  string(REGEX MATCH "lib[^/]*\\.so\\.[0-9]+" soname ${library})
  install(PROGRAMS ${library} DESTINATION tiepoint/lib RENAME ${soname})
endforeach()
set_target_properties(tiepoint_library PROPERTIES INSTALL_RPATH $ORIGIN/lib)
set_target_properties(tiepoint tiepoint-colmap PROPERTIES INSTALL_RPATH $ORIGIN/../lib)

install(DIRECTORY ${TIEPOINT_WHEEL_LICENCES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses/bundled)
