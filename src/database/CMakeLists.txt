tiepoint_module(database
  USES tiepoint_base
  PRIVATE Boost::boost SQLite::SQLite3)
