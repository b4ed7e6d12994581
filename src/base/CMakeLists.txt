tiepoint_module(base
  USES Boost::boost fmt::fmt Threads::Threads ${CMAKE_DL_LIBS}
  PRIVATE PkgConfig::utf8proc PkgConfig::xxhash)
if(TIEPOINT_HAS_CUDA)
  # NVTX is all in its headers, and loads a profiler's library only if one is attached.
  target_include_directories(tiepoint_base SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()
