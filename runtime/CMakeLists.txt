weir_library(runtime)
target_link_libraries(weir_runtime
  PUBLIC Boost::headers OpenSSL::SSL fmt::fmt protobuf::libprotobuf Threads::Threads
  PRIVATE Boost::json PkgConfig::re2 PkgConfig::utf8proc simdjson::simdjson spdlog::spdlog
          CURL::libcurl pugixml::pugixml ${WEIR_CCTZ} ${WEIR_ROCKSDB})
