# Each layer sees only those that it names, and the ones below them. No stage can therefore read the
# request, and only the commands know which stages there are.
tiepoint_module(pipeline/runtime USES tiepoint_gpu PRIVATE Boost::boost)
tiepoint_module(pipeline/options
  USES tiepoint_database tiepoint_geometry tiepoint_pairing tiepoint_video
  PRIVATE Boost::boost nlohmann_json::nlohmann_json)

tiepoint_module(pipeline/images
  USES tiepoint_pipeline_options tiepoint_pipeline_runtime tiepoint_features tiepoint_matching
       tiepoint_store)
tiepoint_module(pipeline/pairs
  USES tiepoint_pipeline_options tiepoint_pipeline_runtime tiepoint_matching tiepoint_multiview
       tiepoint_store
  PRIVATE OpenMP::OpenMP_CXX)
tiepoint_module(pipeline/poses USES tiepoint_pipeline_options tiepoint_export)
tiepoint_module(pipeline/model
  USES tiepoint_pipeline_poses tiepoint_pipeline_runtime tiepoint_multiview
  PRIVATE OpenMP::OpenMP_CXX)
tiepoint_module(pipeline/localize
  USES tiepoint_pipeline_model tiepoint_features tiepoint_matching
  PRIVATE OpenMP::OpenMP_CXX)
tiepoint_module(pipeline/foreign USES tiepoint_pipeline_images tiepoint_export)
tiepoint_module(pipeline/shards USES tiepoint_pipeline_images tiepoint_pipeline_pairs)
tiepoint_module(pipeline/info USES tiepoint_store)

tiepoint_module(pipeline/request
  USES tiepoint_pipeline_options tiepoint_pipeline_runtime tiepoint_export tiepoint_report
  PRIVATE Boost::boost)
tiepoint_module(pipeline/commands
  USES tiepoint_pipeline_foreign tiepoint_pipeline_info tiepoint_pipeline_localize
       tiepoint_pipeline_request tiepoint_pipeline_shards
  PRIVATE nlohmann_json::nlohmann_json)
add_library(tiepoint_pipeline ALIAS tiepoint_pipeline_commands)
