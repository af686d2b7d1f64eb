cmake_minimum_required(VERSION 3.25)
project(Weir VERSION 0.1.0 LANGUAGES CXX)

option(WEIR_BUILD_TESTS "Build the tests and the benchmarks" ${PROJECT_IS_TOP_LEVEL})
set(WEIR_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")
set(WEIR_ARROW "" CACHE PATH "Apache Arrow, for the Parquet module")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)

# Each folder includes only those before it. tests/check_layers.py holds them to that.
add_subdirectory(runtime)
add_subdirectory(operators)
add_subdirectory(planner)
add_subdirectory(api)
add_subdirectory(coordinator)
add_subdirectory(worker)
add_subdirectory(cli)

if(EXISTS "${WEIR_ARROW}/include/parquet")
  add_subdirectory(modules/parquet)
endif()

if(WEIR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
