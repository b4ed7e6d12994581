# Chooses the GPUs to build for, sets TIEPOINT_HAS_CUDA, and enables the language if it is needed.
#
# CMAKE_CUDA_ARCHITECTURES or, failing that, the environment's CUDAARCHS may be:
#   native   this machine's GPUs, or the CPU alone if it has none. This is the default.
#   all      every supported family. This is the default under pip, whose wheels travel.
#   a list   such as "86;90", in CMake's notation.

include(${CMAKE_CURRENT_LIST_DIR}/CudaToolkit.cmake)

# Says what the build is for. The scripts repeat the cached sentence after the compiler's output.
function(tiepoint_report_gpus)
  string(JOIN " " sentence ${ARGN})
  message(STATUS "${sentence}")
  set(TIEPOINT_GPU_REPORT "${sentence}" CACHE INTERNAL "")
endfunction()

# Sets `result` to the compute capabilities of this machine's NVIDIA GPUs, such as "86;90". It is
# "unknown" if there is a card but no driver that can describe it.
function(tiepoint_find_gpus result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE answer RESULT_VARIABLE status ERROR_QUIET TIMEOUT 30)
  set(gpus "")
  if(status EQUAL 0)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]" gpus "${answer}")
    string(REPLACE . "" gpus "${gpus}")
  endif()
  # A cluster's login node may configure a folder again, and must not drop its workers' GPUs.
  list(APPEND gpus ${TIEPOINT_GPUS_SEEN})
  list(REMOVE_DUPLICATES gpus)
  list(SORT gpus COMPARE NATURAL)
  set(TIEPOINT_GPUS_SEEN "${gpus}" CACHE INTERNAL "")

  if(NOT gpus)
    file(GLOB vendor_files /sys/bus/pci/devices/*/vendor)
    set(vendors "")
    foreach(file ${vendor_files})
      file(STRINGS ${file} vendor)
      list(APPEND vendors ${vendor})
    endforeach()
    if(status EQUAL 0 AND answer OR EXISTS /dev/nvidiactl OR 0x10de IN_LIST vendors)
      set(gpus unknown)
    endif()
  endif()
  set(${result} "${gpus}" PARENT_SCOPE)
endfunction()

# Sets `result` to the architectures that serve `gpus`, of the toolkit's capabilities `known`. It is
# "all", which holds PTX, if a GPU is too new for the toolkit, and empty if all are too old for it.
function(tiepoint_architectures_for gpus known result)
  list(GET known 0 oldest)
  set(architectures "")
  foreach(gpu ${gpus})
    if(gpu LESS oldest)
      continue()
    elseif(NOT gpu IN_LIST known)
      set(architectures all)
      break()
    endif()
    list(APPEND architectures ${gpu}-real)
  endforeach()
  set(${result} "${architectures}" PARENT_SCOPE)
endfunction()

set(TIEPOINT_HAS_CUDA OFF)
if(NOT TIEPOINT_CUDA)
  tiepoint_report_gpus("Tiepoint is built without CUDA, because TIEPOINT_CUDA is off.")
  return()
endif()

if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT "$ENV{CUDAARCHS}" STREQUAL "")
  set(CMAKE_CUDA_ARCHITECTURES "$ENV{CUDAARCHS}" CACHE STRING "CUDA architectures" FORCE)
endif()
if(CMAKE_CUDA_ARCHITECTURES)
  set(architectures ${CMAKE_CUDA_ARCHITECTURES})
elseif(SKBUILD)
  set(architectures all)
else()
  set(architectures native)
endif()

if(architectures STREQUAL "native")
  tiepoint_find_gpus(gpus)
  if(NOT gpus)
    tiepoint_report_gpus("Tiepoint is built without CUDA, because this machine has no NVIDIA GPU."
      "To build for another machine's, run this again with CUDAARCHS=all.")
    return()
  endif()
endif()

find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND)
  tiepoint_forget_toolkit()
  tiepoint_report_gpus("Tiepoint is built without CUDA, because there is no CUDA Toolkit 12 or later."
    "To use an NVIDIA GPU, use the wheel, or install a toolkit (see docs/install.md), put its nvcc"
    "first on the PATH, and run this again.")
  return()
endif()

tiepoint_capabilities_of_toolkit(known)
if(architectures STREQUAL "native")
  tiepoint_architectures_for("${gpus}" "${known}" architectures)
  if(NOT architectures)
    tiepoint_forget_toolkit()
    tiepoint_report_gpus("Tiepoint is built without CUDA, because this machine's GPU is too old for"
      "CUDA ${CUDAToolkit_VERSION}. Pascal and Volta cards work with the wheel, or with CUDA 12."
      "Older cards work with --device opencl.")
    return()
  endif()
endif()
tiepoint_warn_of_old_driver()
if(architectures MATCHES "^all(-major)?$")
  # These give machine code for each family, and PTX that the driver compiles for any later one.
  set(architectures "")
  foreach(architecture 60-real 61-real 70-real 75-real 80 90a-real 100-real 120-real)
    string(REGEX MATCH "^[0-9]+" capability ${architecture})
    if(capability IN_LIST known)
      list(APPEND architectures ${architecture})
    endif()
  endforeach()
  set(oldest_family Turing)
  if(60 IN_LIST known)
    set(oldest_family Pascal)
  endif()
  tiepoint_report_gpus("Tiepoint is built for every NVIDIA GPU from ${oldest_family} on.")
else()
  tiepoint_require_architectures("${architectures}" "${known}")
  tiepoint_report_gpus("Tiepoint is built for the CUDA architectures" ${architectures} "alone."
    "To build for every NVIDIA GPU, run this again with CUDAARCHS=all.")
endif()

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE} CACHE FILEPATH "CUDA compiler" FORCE)
endif()
tiepoint_require_working_nvcc()
set(CMAKE_CUDA_ARCHITECTURES ${architectures})
# CMake 3.22 appends to a variable of this name while it tests the compiler.
unset(architectures)
enable_language(CUDA)
# Plain 90 would lose the matcher's Hopper kernel.
list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^90(-real)?$" 90a-real)

# CMake before 3.25.2 does not know nvcc's flag for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)
set(TIEPOINT_HAS_CUDA ON)
