weir_library(operators)
target_link_libraries(weir_operators
  PUBLIC weir_runtime
  PRIVATE Boost::json simdjson::simdjson PkgConfig::libpq PkgConfig::rdkafka PkgConfig::re2 PkgConfig::zstd ZLIB::ZLIB ${CMAKE_DL_LIBS})
