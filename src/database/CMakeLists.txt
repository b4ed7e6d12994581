tiepoint_module(database
  SOURCES cameras.cc features.cc frames.cc images.cc job_log.cc keypoint_blob.cc native_copy.cc
          pairs.cc plan.cc positions.cc schema.cc settings.cc shard.cc sqlite.cc writer.cc
  USES tiepoint_base
  PRIVATE Boost::boost SQLite::SQLite3)
