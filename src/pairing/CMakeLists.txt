tiepoint_module(pairing
  SOURCES pairing.cc
  USES tiepoint_base)
