weir_library(api)
target_link_libraries(weir_api PUBLIC weir_planner Boost::json)
