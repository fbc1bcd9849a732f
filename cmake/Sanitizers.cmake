# For scripts/test-sanitizers and scripts/fuzz.

set(CONVOY_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
option(CONVOY_FUZZ "Link the targets in tests/fuzz to libFuzzer, which needs Clang" OFF)

if(CONVOY_SANITIZE)
  add_compile_options(-fsanitize=${CONVOY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${CONVOY_SANITIZE})
endif()
