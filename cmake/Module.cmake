add_library(tiepoint_flags INTERFACE)
target_include_directories(tiepoint_flags INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(tiepoint_flags INTERFACE TIEPOINT_HAS_CUDA=$<BOOL:${TIEPOINT_HAS_CUDA}>)
target_compile_options(tiepoint_flags INTERFACE
  # Wide vectors are passed only to functions that are inlined, so their ABI does not matter.
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-psabi>"
  # Without errno and traps, loops that hold a square root or a select can be vectorised.
  "$<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd;-fno-math-errno;-fno-trapping-math>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-lineinfo;-Xcompiler=-Wall,-Wextra>")
if(TIEPOINT_WERROR)
  target_compile_options(tiepoint_flags INTERFACE
    "$<$<COMPILE_LANGUAGE:CXX>:-Werror>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings;-Xcompiler=-Werror>")
endif()

# Makes the current folder the library tiepoint_NAME.
#
# Its headers are reachable as "NAME/header.h" only from targets that link it, so including a module
# that is not listed under USES fails to compile.
function(tiepoint_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;CUDA_SOURCES;USES;PRIVATE")
  add_library(tiepoint_${name} STATIC ${arg_SOURCES})
  if(TIEPOINT_HAS_CUDA)
    target_sources(tiepoint_${name} PRIVATE ${arg_CUDA_SOURCES})
  endif()

  set(root ${PROJECT_BINARY_DIR}/modules/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${name} SYMBOLIC)
  target_include_directories(tiepoint_${name} PUBLIC ${root})
  target_link_libraries(tiepoint_${name} PUBLIC tiepoint_flags ${arg_USES} PRIVATE ${arg_PRIVATE})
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
