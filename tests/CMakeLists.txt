find_package(GTest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
include(GoogleTest)

file(GLOB simulator CONFIGURE_DEPENDS sim/*.cc)
list(FILTER simulator EXCLUDE REGEX "_test\\.cc$")
add_library(weir_sim STATIC ${simulator})
target_link_libraries(weir_sim PUBLIC weir_api weir_coordinator weir_worker GTest::gmock)

add_library(weir_fuzz_targets STATIC fuzz/targets.cc fuzz/entry.cc)
target_link_libraries(weir_fuzz_targets PUBLIC weir_coordinator)
if(WEIR_SANITIZE MATCHES "fuzzer")
  add_executable(weir_fuzz fuzz/entry.cc)
  target_link_libraries(weir_fuzz PRIVATE weir_fuzz_targets -fsanitize=fuzzer)
endif()
set_property(SOURCE fuzz/seeds_test.cc PROPERTY COMPILE_DEFINITIONS WEIR_FUZZ_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds")

file(GLOB sources CONFIGURE_DEPENDS */*_test.cc)
add_executable(weir_tests ${sources})
target_link_libraries(weir_tests PRIVATE weir_sim weir_fuzz_targets GTest::gmock_main)
if(NOT WEIR_SANITIZE)
  # Optimising the tests themselves would only slow the build. The simulator's parts are worth it.
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O0)
endif()
gtest_discover_tests(weir_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

add_test(NAME layers COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_layers.py)

add_library(slow_disk MODULE slow_disk.cc)

# These drive real processes, as a user does.
set(WEIR_PYTEST pytest-3 CACHE STRING "The command of pytest")
file(GLOB suites CONFIGURE_DEPENDS cli/test_*.py)
foreach(suite IN LISTS suites)
  get_filename_component(name ${suite} NAME_WE)
  add_test(NAME cli.${name} COMMAND ${CMAKE_COMMAND} -E env WEIR=$<TARGET_FILE:weir> WEIR_SANITIZE=${WEIR_SANITIZE}
                                    WEIR_SLOW_DISK=$<TARGET_FILE:slow_disk>
                                    ${WEIR_PYTEST} -q -rs -p no:cacheprovider ${suite})
endforeach()

add_executable(planted_race planted_race.cc)
target_link_libraries(planted_race PRIVATE weir_runtime)
if(WEIR_SANITIZE STREQUAL "thread")
  add_test(NAME planted_race_is_reported COMMAND planted_race)
  set_tests_properties(planted_race_is_reported PROPERTIES PASS_REGULAR_EXPRESSION "ThreadSanitizer: data race")
endif()
