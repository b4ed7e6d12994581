tiepoint_module(database
  SOURCES cameras.cc features.cc images.cc keypoint_blob.cc native_copy.cc pairs.cc schema.cc settings.cc sqlite.cc writer.cc
  USES tiepoint_base
  PRIVATE SQLite::SQLite3)
