# Part of cmake --install: has weir_program print each shell's completion into weir_scratch, and installs it.
function(weir_install_completion shell path before after)
  execute_process(COMMAND ${weir_program} completion ${shell} OUTPUT_VARIABLE script COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(GET path PARENT_PATH folder)
  cmake_path(GET path FILENAME name)
  file(WRITE ${weir_scratch}/${name} "${before}${script}${after}")
  file(INSTALL ${weir_scratch}/${name} DESTINATION ${CMAKE_INSTALL_PREFIX}/share/${folder})
  file(REMOVE_RECURSE ${weir_scratch})
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} PARENT_SCOPE)
endfunction()

weir_install_completion(bash bash-completion/completions/weir "" "")
weir_install_completion(fish fish/vendor_completions.d/weir.fish "" "")
# zsh finds the file by its first line, and runs it for the first completion.
weir_install_completion(zsh zsh/site-functions/_weir "#compdef weir\n" "_weir \"$@\"\n")
