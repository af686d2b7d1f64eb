weir_library(planner)
target_link_libraries(weir_planner PUBLIC weir_operators PRIVATE PkgConfig::re2 yaml-cpp)
