weir_library(coordinator)
target_link_libraries(weir_coordinator PUBLIC weir_api Boost::json PRIVATE CURL::libcurl)
weir_embed_files(weir_coordinator)
