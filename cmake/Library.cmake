set(WEIR_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${WEIR_GENERATED_DIR})

# Makes the library weir_<name> from every .cc and .proto file under the current folder but main.cc.
function(weir_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.proto)
  foreach(proto IN LISTS protos)
    string(REGEX REPLACE "\\.proto$" ".pb" stem ${WEIR_GENERATED_DIR}/${proto})
    add_custom_command(
      OUTPUT ${stem}.cc ${stem}.h
      COMMAND protobuf::protoc --cpp_out=${WEIR_GENERATED_DIR} -I. ${proto}
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
      DEPENDS ${PROJECT_SOURCE_DIR}/${proto})
    set_source_files_properties(${stem}.cc PROPERTIES COMPILE_OPTIONS "-w;-O1")
    list(APPEND sources ${stem}.cc)
  endforeach()
  add_library(weir_${name} STATIC ${sources})
  target_include_directories(weir_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_include_directories(weir_${name} SYSTEM PUBLIC ${WEIR_GENERATED_DIR})
endfunction()
