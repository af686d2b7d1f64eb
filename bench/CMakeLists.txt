find_package(benchmark REQUIRED)

add_executable(parse_only parse_only.cc)
target_link_libraries(parse_only PRIVATE weir_runtime simdjson::simdjson)

add_executable(kernels kernels.cc)
target_link_libraries(kernels PRIVATE weir_operators benchmark::benchmark_main)

add_executable(many_workers many_workers.cc)
target_link_libraries(many_workers PRIVATE weir_sim)
