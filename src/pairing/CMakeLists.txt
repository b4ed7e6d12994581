tiepoint_module(pairing
  SOURCES pair_list.cc pairing.cc
  USES tiepoint_base)
