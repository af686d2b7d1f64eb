add_executable(parse_only parse_only.cc)
target_link_libraries(parse_only PRIVATE weir_runtime simdjson::simdjson)
