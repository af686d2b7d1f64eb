# Writes OUTPUT, a C++ file that holds each of DOCUMENTS under its own name, and each file of the folder BUNDLE, if that
# is set, under dashboard/. The assembler includes them, which takes no time.

set(count 0)
macro(embed name path)
  math(EXPR count "${count} + 1")
  file(SIZE ${path} size)
  string(APPEND definitions
         "asm(R\"(.pushsection .rodata\nweir_file_${count}: .incbin \"${path}\"\n.popsection)\");\n"
         "extern \"C\" __attribute__((visibility(\"hidden\"))) const char weir_file_${count}[];\n")
  string(APPEND cases "  if (name == \"${name}\") return std::string_view(weir_file_${count}, ${size});\n")
endmacro()

foreach(path IN LISTS DOCUMENTS)
  get_filename_component(name ${path} NAME)
  embed(${name} ${path})
endforeach()
if(BUNDLE)
  file(GLOB_RECURSE names RELATIVE ${BUNDLE} ${BUNDLE}/*)
  foreach(name IN LISTS names)
    embed(dashboard/${name} ${BUNDLE}/${name})
  endforeach()
endif()

file(WRITE ${OUTPUT} "#include <optional>\n#include <string_view>\n\n${definitions}\nnamespace weir {\n"
                     "std::optional<std::string_view> EmbeddedFile(std::string_view name) {\n${cases}"
                     "  return std::nullopt;\n}\n}\n")
