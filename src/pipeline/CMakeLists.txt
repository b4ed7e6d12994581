tiepoint_module(pipeline
  SOURCES calibration_plan.cc camera_assignment.cc device_choice.cc extract_stage.cc feature_cache.cc import_stage.cc
          inspect.cc job.cc
          match_stage.cc option_table.cc overview.cc pair_task.cc pair_verifier.cc plan_stage.cc recipes.cc run.cc scene.cc
          view_graph_stage.cc
  USES tiepoint_base tiepoint_database tiepoint_export tiepoint_features tiepoint_geometry tiepoint_gpu
       tiepoint_image tiepoint_matching tiepoint_pairing
  PRIVATE Boost::boost nlohmann_json::nlohmann_json)
