set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")

add_compile_options(-Wall -Wextra -Wshadow -Wnon-virtual-dtor -Werror)
# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 reports overlaps inside std::string's own operator+ (GCC bug 105329).
  add_compile_options(-Wno-restrict)
endif()

if(WEIR_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-Og -g1 -DNDEBUG -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=${WEIR_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WEIR_SANITIZE})
  # Without this, xxHash forces inlining that -Og cannot do.
  add_compile_definitions(XXH_NO_INLINE_HINTS=1)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # Asio uses fences, which GCC warns that ThreadSanitizer does not model. Instrumented code also misleads
    # GCC's search for uninitialised values, which the optimised build runs.
    add_compile_options(-Wno-tsan -Wno-maybe-uninitialized)
  endif()
endif()

find_program(WEIR_CCACHE ccache)
if(WEIR_CCACHE)
  # With these settings a checkout in another folder hits the same cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${WEIR_CCACHE})
endif()

find_program(WEIR_MOLD mold)
if(WEIR_MOLD)
  add_link_options(-fuse-ld=mold)
endif()
add_link_options(-Wl,--as-needed)
