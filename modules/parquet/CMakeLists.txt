# WEIR_ARROW is a folder with Apache Arrow's libraries, and its headers under include/, as in the PyArrow wheel.
file(GLOB arrow_libraries ${WEIR_ARROW}/libarrow.so.* ${WEIR_ARROW}/libparquet.so.*)
add_library(weir_parquet MODULE module.cc)
target_include_directories(weir_parquet PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(weir_parquet SYSTEM PRIVATE ${WEIR_ARROW}/include)
target_link_libraries(weir_parquet PRIVATE ${arrow_libraries})
set_target_properties(weir_parquet PROPERTIES
  OUTPUT_NAME parquet PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weir)
