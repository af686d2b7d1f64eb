# Installs the program and what goes with it. It looks for its modules in ../lib/weir, so the folders' names are fixed.
install(TARGETS weir EXPORT WeirTargets DESTINATION bin)
install(FILES ${PROJECT_SOURCE_DIR}/docs/job.schema.json DESTINATION share/weir)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/weir FILES_MATCHING PATTERN *.md)

install(CODE "set(weir_program [[$<TARGET_FILE:weir>]])\nset(weir_scratch [[${PROJECT_BINARY_DIR}/completions]])")
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/InstallCompletions.cmake)

if(TARGET weir_parquet)
  # Arrow goes with the module, as no distribution has the build that it was linked to.
  get_target_property(arrow_libraries weir_parquet LINK_LIBRARIES)
  file(GLOB arrow_notices ${WEIR_ARROW}-*.dist-info/licenses/*)
  set_target_properties(weir_parquet PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS weir_parquet DESTINATION lib/weir)
  install(FILES ${arrow_libraries} DESTINATION lib/weir)
  install(FILES ${arrow_notices} DESTINATION share/doc/weir/third-party/arrow)
endif()
