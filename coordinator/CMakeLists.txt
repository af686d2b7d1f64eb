weir_library(coordinator)
target_link_libraries(weir_coordinator PUBLIC weir_operators Boost::json)
