add_executable(tiepoint
  tiepoint/command_line.cc tiepoint/console.cc tiepoint/json_output.cc tiepoint/main.cc
  tiepoint/text_output.cc tiepoint/wording.cc)
target_compile_definitions(tiepoint PRIVATE TIEPOINT_VERSION="${PROJECT_VERSION}")
target_link_libraries(tiepoint PRIVATE
  tiepoint_pipeline Boost::program_options nlohmann_json::nlohmann_json)
install(TARGETS tiepoint)
