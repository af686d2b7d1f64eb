# Gives Weir::api, weir_add_library and, if the engine was installed too, the program Weir::weir.
include(${CMAKE_CURRENT_LIST_DIR}/WeirTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/WeirAddLibrary.cmake)
