add_library(tiepoint_cli STATIC
  tiepoint/command_line.cc tiepoint/config_file.cc tiepoint/console.cc tiepoint/json_output.cc
  tiepoint/stop_signals.cc tiepoint/text_output.cc tiepoint/wording.cc)
target_compile_definitions(tiepoint_cli PRIVATE TIEPOINT_VERSION="${PROJECT_VERSION}")
target_include_directories(tiepoint_cli INTERFACE tiepoint)
target_link_libraries(tiepoint_cli
  PUBLIC tiepoint_pipeline PRIVATE Boost::program_options nlohmann_json::nlohmann_json)

add_executable(tiepoint tiepoint/main.cc)
target_link_libraries(tiepoint PRIVATE tiepoint_cli)
install(TARGETS tiepoint)

configure_file(tiepoint-slurm ${PROJECT_BINARY_DIR}/tiepoint-slurm COPYONLY)
install(PROGRAMS tiepoint-slurm TYPE BIN)
