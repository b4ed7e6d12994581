tiepoint_module(pipeline
  SOURCES appearance.cc calibration_plan.cc camera_assignment.cc colmap_ways.cc compare_stage.cc
          device_choice.cc extract_stage.cc extractors.cc feature_cache.cc image_store.cc
          import_stage.cc inspect.cc job.cc json.cc match_shard.cc match_stage.cc matchers.cc
          merge_images.cc merge_pairs.cc missing_stage.cc option_table.cc overview.cc
          pair_matcher.cc pair_plan.cc pair_state.cc pair_task.cc pair_verifier.cc photo_source.cc
          photo_stages.cc plan_notice.cc recipes.cc request_options.cc run.cc scene.cc shards.cc
          stored_options.cc view_graph_stage.cc wording.cc
  USES tiepoint_base tiepoint_database tiepoint_export tiepoint_features tiepoint_geometry tiepoint_gpu
       tiepoint_image tiepoint_matching tiepoint_pairing tiepoint_report
  PRIVATE Boost::boost nlohmann_json::nlohmann_json)
