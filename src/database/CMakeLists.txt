tiepoint_module(database
  SOURCES cameras.cc features.cc frames.cc positions.cc images.cc keypoint_blob.cc native_copy.cc pairs.cc schema.cc settings.cc sqlite.cc writer.cc
  USES tiepoint_base
  PRIVATE Boost::boost SQLite::SQLite3)
