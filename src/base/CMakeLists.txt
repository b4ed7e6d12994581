tiepoint_module(base
  SOURCES cpu.cc file.cc hash.cc options.cc text.cc
  USES fmt::fmt Threads::Threads
  PRIVATE Boost::boost PkgConfig::xxhash)
