# Installs the headers, the licence, and the package that find_package(Weir) reads.
include(CMakePackageConfigHelpers)

install(TARGETS weir_headers EXPORT WeirTargets INCLUDES DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/weir DESTINATION include)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/weir)

# Before 1.0, a minor version may change the API.
write_basic_package_version_file(${PROJECT_BINARY_DIR}/WeirConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT WeirTargets NAMESPACE Weir:: DESTINATION lib/cmake/Weir)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/WeirConfig.cmake ${CMAKE_CURRENT_LIST_DIR}/WeirAddLibrary.cmake
              ${PROJECT_BINARY_DIR}/WeirConfigVersion.cmake
        DESTINATION lib/cmake/Weir)
