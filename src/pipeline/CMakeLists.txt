tiepoint_module(pipeline
  SOURCES calibration_plan.cc camera_assignment.cc compare_stage.cc device_choice.cc
          extract_stage.cc extractors.cc feature_cache.cc image_store.cc import_stage.cc
          inspect.cc job.cc match_stage.cc missing_stage.cc option_table.cc overview.cc
          pair_matcher.cc pair_state.cc pair_task.cc pair_verifier.cc photo_source.cc
          plan_stage.cc recipes.cc run.cc scene.cc stored_options.cc view_graph_stage.cc
  USES tiepoint_base tiepoint_database tiepoint_export tiepoint_features tiepoint_geometry tiepoint_gpu
       tiepoint_image tiepoint_matching tiepoint_pairing
  PRIVATE Boost::boost nlohmann_json::nlohmann_json)
