# The headers that users' code is written against. The name weir_api belongs to the engine's folder api/.
add_library(weir_headers INTERFACE)
add_library(Weir::api ALIAS weir_headers)
set_target_properties(weir_headers PROPERTIES EXPORT_NAME api)
target_include_directories(weir_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(weir_headers INTERFACE cxx_std_20)

include(${CMAKE_CURRENT_LIST_DIR}/WeirAddLibrary.cmake)
