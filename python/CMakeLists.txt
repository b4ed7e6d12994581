find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# A wheel uses the stable ABI, so that it serves every Python from 3.10 on. For that, nanobind needs
# its compiled part to be in the package nanobind-backend.
if(SKBUILD_SABI_COMPONENT)
  set(backend BACKEND_MODULE nanobind_backend)
endif()
nanobind_add_module(_core ${backend} NB_SUPPRESS_WARNINGS core.cc)
target_link_libraries(_core PRIVATE Tiepoint::tiepoint tiepoint_flags)
set(package ${CMAKE_CURRENT_BINARY_DIR}/tiepoint)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)

# The Python files are linked into the build folder, so that the tests can import the package there.
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/_tiepoint_launcher.py
  ${CMAKE_CURRENT_BINARY_DIR}/_tiepoint_launcher.py SYMBOLIC)
file(GLOB modules CONFIGURE_DEPENDS tiepoint/*.py)
foreach(module ${modules})
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()
