weir_library(worker)
target_link_libraries(weir_worker PUBLIC weir_runtime)
