add_library(tiepoint_cli STATIC
  tiepoint/command_line.cc tiepoint/command_options.cc tiepoint/commands.cc tiepoint/config_file.cc
  tiepoint/console.cc tiepoint/help.cc tiepoint/suggestions.cc
  tiepoint/ini_file.cc tiepoint/model_text.cc tiepoint/program.cc tiepoint/stop_signals.cc
  tiepoint/text_output.cc tiepoint-colmap/automatic.cc tiepoint-colmap/flag_parser.cc
  tiepoint-colmap/flags.cc tiepoint-colmap/mapper.cc tiepoint-colmap/real_colmap.cc
  tiepoint-colmap/translate.cc)
target_compile_definitions(tiepoint_cli PUBLIC TIEPOINT_VERSION="${PROJECT_VERSION}")
target_include_directories(tiepoint_cli PUBLIC tiepoint tiepoint-colmap)
target_link_libraries(tiepoint_cli PUBLIC tiepoint_pipeline PRIVATE Boost::program_options)

add_executable(tiepoint tiepoint/main.cc)
add_executable(tiepoint-colmap tiepoint-colmap/main.cc)
add_executable(tiepoint-manual tiepoint/manual_main.cc)
foreach(program tiepoint tiepoint-colmap tiepoint-manual)
  target_link_libraries(${program} PRIVATE tiepoint_cli)
endforeach()

add_custom_command(OUTPUT tiepoint.1 tiepoint.bash
  COMMAND tiepoint-manual tiepoint.1 tiepoint.bash DEPENDS tiepoint-manual)
add_custom_target(manual ALL DEPENDS tiepoint.1 tiepoint.bash)

configure_file(tiepoint-slurm ${PROJECT_BINARY_DIR}/tiepoint-slurm COPYONLY)
