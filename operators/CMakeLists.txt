weir_library(operators)
target_link_libraries(weir_operators PUBLIC weir_runtime PRIVATE simdjson::simdjson PkgConfig::zstd ZLIB::ZLIB)
