if(WEIR_DASHBOARD)
  find_program(WEIR_NPM npm)
  if(NOT WEIR_NPM)
    message(WARNING "npm is not installed, so Weir is built without its dashboard.")
  endif()
endif()

# Bundles the dashboard in a copy of its folder, which leaves the sources and their node_modules alone.
function(weir_bundle_dashboard output_dir)
  set(source ${PROJECT_SOURCE_DIR}/dashboard)
  set(copy ${PROJECT_BINARY_DIR}/dashboard)
  set(manifests ${source}/package.json ${source}/package-lock.json ${source}/.npmrc)
  file(GLOB settings CONFIGURE_DEPENDS ${source}/*.json ${source}/build.js)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${source}/src/*)
  file(MAKE_DIRECTORY ${copy})
  add_custom_command(
    OUTPUT ${copy}/installed
    COMMAND ${CMAKE_COMMAND} -E copy ${manifests} .
    COMMAND ${WEIR_NPM} ci --omit=dev --no-audit --no-fund --no-update-notifier --loglevel=error
    COMMAND ${CMAKE_COMMAND} -E touch installed
    WORKING_DIRECTORY ${copy}
    DEPENDS ${manifests}
    COMMENT "Installing the dashboard's packages (-DWEIR_DASHBOARD=OFF builds without them)")
  add_custom_command(
    OUTPUT ${output_dir}/index.html
    COMMAND ${CMAKE_COMMAND} -E rm -rf src ${output_dir}
    COMMAND ${CMAKE_COMMAND} -E copy_directory ${source}/src src
    COMMAND ${CMAKE_COMMAND} -E copy ${settings} .
    COMMAND ${WEIR_NPM} run --silent --no-update-notifier build -- ${output_dir}
    WORKING_DIRECTORY ${copy}
    DEPENDS ${copy}/installed ${settings} ${sources}
    COMMENT "Bundling the dashboard")
endfunction()

# Gives a library the function EmbeddedFile, with the API's documents and the dashboard.
function(weir_embed_files target)
  set(documents ${PROJECT_SOURCE_DIR}/docs/openapi.yaml ${PROJECT_SOURCE_DIR}/docs/job.schema.json)
  if(WEIR_DASHBOARD AND WEIR_NPM)
    set(bundle ${PROJECT_BINARY_DIR}/dashboard/bundle)
    set(bundled ${bundle}/index.html)
    weir_bundle_dashboard(${bundle})
  endif()
  set(output ${WEIR_GENERATED_DIR}/embedded_files.cc)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DDOCUMENTS=${documents}" -DBUNDLE=${bundle} -DOUTPUT=${output} -P
            ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${documents} ${bundled} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
