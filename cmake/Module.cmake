add_library(tiepoint_flags INTERFACE)
target_include_directories(tiepoint_flags INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(tiepoint_flags INTERFACE TIEPOINT_HAS_CUDA=$<BOOL:${TIEPOINT_HAS_CUDA}>)
target_compile_options(tiepoint_flags INTERFACE
  # Wide vectors are passed only to functions that are inlined, so their ABI does not matter.
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-psabi>"
  # Without errno and traps, loops that hold a square root or a select can be vectorised.
  "$<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd;-fno-math-errno;-fno-trapping-math>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-Xcompiler=-Wall,-Wextra>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Wno-deprecated-gpu-targets>")
if(NOT SKBUILD)
  # A profiler needs the kernels' line numbers, which would make a wheel far larger.
  target_compile_options(tiepoint_flags INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>)
endif()
if(TIEPOINT_WERROR)
  target_compile_options(tiepoint_flags INTERFACE
    "$<$<COMPILE_LANGUAGE:CXX>:-Werror>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings;-Xcompiler=-Werror>")
endif()

set(TIEPOINT_LESS_OPTIMIZED $<$<CONFIG:Release>:-O1>)

# Compiles the targets in its arguments at -O1, which takes two thirds of the time of -O3. It is for
# code that runs once in a job, and never for each pixel, feature or pair.
function(tiepoint_optimize_less)
  foreach(target ${ARGN})
    target_compile_options(${target} PRIVATE ${TIEPOINT_LESS_OPTIMIZED})
  endforeach()
endfunction()

# Sets `result` to the targets of the CMake directory `directory`, and of those below it.
function(tiepoint_list_targets directory result)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child ${children})
    tiepoint_list_targets(${child} child_targets)
    list(APPEND targets ${child_targets})
  endforeach()
  set(${result} "${targets}" PARENT_SCOPE)
endfunction()

# Makes all sources under src/FOLDER the library tiepoint_FOLDER, with "_" for "/". Those whose
# names begin with "cuda" are left out of a build without it.
#
# Its headers are reachable as "FOLDER/header.h" only from targets that link it, so including a
# module that USES does not lead to fails to compile.
function(tiepoint_module folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE")
  string(REPLACE / _ target tiepoint_${folder})
  set(home ${PROJECT_SOURCE_DIR}/src/${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${home}/*.cc ${home}/*.cu)
  if(NOT TIEPOINT_HAS_CUDA)
    list(FILTER sources EXCLUDE REGEX "/cuda[^/]*$")
  endif()
  add_library(${target} STATIC ${sources})

  set(root ${PROJECT_BINARY_DIR}/modules/${target})
  get_filename_component(parent ${root}/${folder} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${home} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${root})
  target_link_libraries(${target} PUBLIC tiepoint_flags ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()

# Defines `const char* const tiepoint::VARIABLE` in the module, as the text of the files in order.
function(tiepoint_embed module variable)
  set(text "")
  foreach(file ${ARGN})
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    file(READ ${file} part)
    string(APPEND text "${part}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${variable}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [=[
namespace tiepoint {
extern const char* const @variable@ = R"embedded(@text@)embedded";
}
]=])
  target_sources(tiepoint_${module} PRIVATE ${source})
endfunction()
