find_package(benchmark REQUIRED)

add_executable(tiepoint-bench stages.cc)
target_link_libraries(tiepoint-bench PRIVATE tiepoint_pipeline benchmark::benchmark)
