# These see only the public headers. The engine has the same namespace, so they are kept out of its tests' binary.
find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB api_tests CONFIGURE_DEPENDS test_*.cc)
add_executable(weir_api_tests ${api_tests})
target_link_libraries(weir_api_tests PRIVATE Weir::api GTest::gmock_main)
# Most of each file's time would go into the same headers.
set_target_properties(weir_api_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
gtest_discover_tests(weir_api_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

# The libraries that tests/cli/ load.
weir_add_library(test_functions libraries/functions.cc libraries/windows_job.cc)
set_target_properties(test_functions PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
weir_add_library(test_next_build libraries/next_build.cc)
weir_add_library(test_probes libraries/probes.cc)
weir_add_library(test_later_api libraries/later_api.cc)

foreach(target weir_api_tests test_functions test_next_build test_probes)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
