# weir_add_library(NAME sources...) makes the target NAME, whose file libNAME.so a job can load.
function(weir_add_library name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE Weir::api)
endfunction()
