# Asks the CUDA Toolkit that was found what it can compile, and stops with advice if that is nothing.

# Removes the toolkit from the cache, so that the next run finds the one that the user has chosen
# since. A CUDAToolkit_ROOT that the user gave stays.
function(tiepoint_forget_toolkit)
  get_cmake_property(cached CACHE_VARIABLES)
  list(FILTER cached INCLUDE REGEX "^(CUDA_|CUDAToolkit_[^R]|CMAKE_CUDA_COMPILER$)")
  foreach(variable ${cached})
    unset(${variable} CACHE)
  endforeach()
endfunction()

# Sets `result` to the compute capabilities that the toolkit has machine code for, such as "75;80",
# in rising order. Those before Pascal are left out, because the kernels are not written for them.
function(tiepoint_capabilities_of_toolkit result)
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE answer)
  string(REGEX MATCHALL "[0-9]+" known "${answer}")
  list(FILTER known EXCLUDE REGEX "^[1-5].$")
  list(SORT known COMPARE NATURAL)
  if(NOT known)
    set(nvcc ${CUDAToolkit_NVCC_EXECUTABLE})
    tiepoint_forget_toolkit()
    message(FATAL_ERROR "${nvcc} does not run, or lists no GPU. Install the "
      "CUDA Toolkit again, or give CMake -DTIEPOINT_CUDA=OFF to build without it.")
  endif()
  set(${result} "${known}" PARENT_SCOPE)
endfunction()

# Stops unless each of `architectures`, in CMake's notation, is among the capabilities `known`.
function(tiepoint_require_architectures architectures known)
  foreach(architecture ${architectures})
    string(REGEX MATCH "^[0-9]+" capability ${architecture})
    if(NOT capability IN_LIST known)
      list(JOIN known ", " choices)
      tiepoint_forget_toolkit()
      message(FATAL_ERROR "Tiepoint cannot be built for the CUDA architecture ${architecture} with "
        "CUDA ${CUDAToolkit_VERSION}. Pascal and Volta (60 to 70) need CUDA 12, and Blackwell (100 "
        "and 120) needs 12.8 or later. Install such a toolkit, or set CUDAARCHS to native, to all, "
        "or to some of ${choices}.")
    endif()
  endforeach()
endfunction()

# Stops unless nvcc compiles C++20 with this machine's compiler and C library. Each
# toolkit refuses those that are newer than itself, and CMake's own report of that gives no remedy.
function(tiepoint_require_working_nvcc)
  if(TIEPOINT_NVCC_WORKS)
    return()
  endif()
  set(host_compiler "${CMAKE_CUDA_HOST_COMPILER}")
  if(NOT host_compiler)
    set(host_compiler "$ENV{CUDAHOSTCXX}")
  endif()
  set(command ${CMAKE_CUDA_COMPILER} -std=c++20 -Wno-deprecated-gpu-targets)
  if(host_compiler)
    list(APPEND command -ccbin=${host_compiler})
  endif()
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CUDA_FLAGS} $ENV{CUDAFLAGS}")
  list(APPEND command ${flags})

  set(probe ${CMAKE_BINARY_DIR}/CMakeFiles/nvcc_probe)
  file(WRITE ${probe}.cu "#include <cmath>\n#include <memory>\n#include <span>\n__global__ void Probe() {}\n")
  execute_process(COMMAND ${command} -c ${probe}.cu -o ${probe}.o
    RESULT_VARIABLE status OUTPUT_VARIABLE said ERROR_VARIABLE said)
  if(NOT status EQUAL 0)
    string(SUBSTRING "${said}" 0 1000 said)
    string(REPLACE "\n" "\n  " said "${said}")
    set(nvcc ${CMAKE_CUDA_COMPILER})
    tiepoint_forget_toolkit()
    message(FATAL_ERROR "CUDA ${CUDAToolkit_VERSION} (${nvcc}) cannot compile on this machine:\n"
      "  ${said}\n"
      "If it refuses the version of GCC, install one that it accepts, and name that, as in "
      "CUDAHOSTCXX=g++-12. If it fails at cospi or sinpi, it is too old for this glibc: use your "
      "distribution's own package of it, or CUDA 13. Put the toolkit's nvcc first on the PATH. "
      "To build for the CPU and OpenCL alone, give CMake -DTIEPOINT_CUDA=OFF, or the scripts "
      "TIEPOINT_PRESET=cpu. The wheel needs no toolkit; see docs/install.md.")
  endif()
  set(TIEPOINT_NVCC_WORKS ON CACHE INTERNAL "")
endfunction()

# Warns if this machine's driver is too old to run what the toolkit builds. It is no error, because
# NVIDIA's compatibility packages can bridge the gap on a data centre's cards.
function(tiepoint_warn_of_old_driver)
  execute_process(COMMAND nvidia-smi --query-gpu=driver_version --format=csv,noheader
    OUTPUT_VARIABLE answer ERROR_QUIET TIMEOUT 30)
  string(REGEX MATCH "^[0-9]+" driver "${answer}")
  set(needed 580)
  if(CUDAToolkit_VERSION_MAJOR EQUAL 12)
    set(needed 525)
  endif()
  if(driver AND driver LESS needed)
    message(WARNING "CUDA ${CUDAToolkit_VERSION} needs NVIDIA's driver ${needed} or later, and this "
      "machine has ${driver}, so this build will not use this machine's GPU. Update the driver. With driver 525 "
      "or later, you can instead use the wheel, or build in a new folder with CUDA 12.")
  endif()
endfunction()
