function(convoy_warnings target)
  # Designated initialisers leave fields at their defaults on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor
                                           -Wno-missing-field-initializers $<$<BOOL:${CONVOY_WERROR}>:-Werror>)
endfunction()

# convoy_library(NAME [SHARED] [FOLDER folder] [SOURCES ...] [USES our libraries] [PRIVATE other targets])
#
# Makes convoy_NAME from a folder of libcore, or from the SOURCES in it. Its include path holds a link to that folder and
# no other, so a file can include only what its library USES, and a library can use only those declared before it.
function(convoy_library name)
  cmake_parse_arguments(ARG "SHARED" "FOLDER" "SOURCES;USES;PRIVATE" ${ARGN})
  if(NOT ARG_FOLDER)
    set(ARG_FOLDER ${name})
  endif()
  set(view "${PROJECT_BINARY_DIR}/include/${ARG_FOLDER}")
  file(MAKE_DIRECTORY "${view}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/libcore/${ARG_FOLDER}" "${view}/${ARG_FOLDER}" SYMBOLIC)

  list(TRANSFORM ARG_SOURCES PREPEND "${ARG_FOLDER}/")
  if(NOT ARG_SOURCES)
    file(GLOB_RECURSE ARG_SOURCES CONFIGURE_DEPENDS "${ARG_FOLDER}/*.cpp")
    foreach(pattern IN LISTS CONVOY_LEFT_OUT_SOURCES ITEMS "/(device/cuda|comm/nccl|records/arrow)/[^/]*$")
      list(FILTER ARG_SOURCES EXCLUDE REGEX "${pattern}")
    endforeach()
  endif()
  if(ARG_SHARED)
    add_library(convoy_${name} SHARED ${ARG_SOURCES})
  else()
    add_library(convoy_${name} STATIC ${ARG_SOURCES})
  endif()
  target_include_directories(convoy_${name} PUBLIC "$<BUILD_INTERFACE:${view}>")
  foreach(used IN LISTS ARG_USES)
    if(NOT TARGET convoy_${used})
      message(FATAL_ERROR "${name} may not use ${used}, which comes after it in libcore/CMakeLists.txt")
    endif()
    target_link_libraries(convoy_${name} PUBLIC convoy_${used})
  endforeach()
  target_link_libraries(convoy_${name} PRIVATE ${ARG_PRIVATE})
  convoy_warnings(convoy_${name})
endfunction()

# convoy_compile_alone(PATTERN...): these files share no unit with others.
function(convoy_compile_alone)
  file(GLOB sources ${ARGN})
  set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# convoy_module_code(NAME FOLDER SOURCES...): convoy_NAME_code, a module's host code, which may include FOLDER's headers.
function(convoy_module_code name folder)
  add_library(convoy_${name}_code OBJECT ${ARGN})
  target_include_directories(convoy_${name}_code PUBLIC "${PROJECT_BINARY_DIR}/include/${folder}")
  convoy_warnings(convoy_${name}_code)
endfunction()

# convoy_module(TARGET NAME FOLDER [SOURCES...]): FOLDER/libconvoy-NAME.so, from that code. See libcore/base/os/module.h.
function(convoy_module target name folder)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE convoy_${name}_code)
  target_link_options(${target} PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL)
  # A sanitizer's runtime is in the program.
  if(NOT CONVOY_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(${target} PROPERTIES OUTPUT_NAME convoy-${name} LIBRARY_OUTPUT_DIRECTORY "${folder}"
                                             CUDA_VISIBILITY_PRESET hidden)
endfunction()

add_custom_target(schemas)

# Makes convoy_NAME_proto from formats/NAME.proto.
function(convoy_proto name)
  set(out "${PROJECT_BINARY_DIR}/generated/${name}")
  set(schema "${PROJECT_SOURCE_DIR}/formats/${name}.proto")
  file(MAKE_DIRECTORY "${out}")
  add_custom_command(OUTPUT "${out}/${name}.pb.cc" "${out}/${name}.pb.h"
                     COMMAND protobuf::protoc --cpp_out "${out}" -I "${PROJECT_SOURCE_DIR}/formats" "${schema}"
                     DEPENDS "${schema}")
  add_library(convoy_${name}_proto STATIC "${out}/${name}.pb.cc")
  target_include_directories(convoy_${name}_proto SYSTEM PUBLIC "${out}")
  target_link_libraries(convoy_${name}_proto PUBLIC protobuf::libprotobuf)
  add_dependencies(schemas convoy_${name}_proto)
endfunction()
