# CPack runs this on the staged tarball. It adds the libraries that a cluster may lack, and has everything find them
# beside itself. The C and C++ runtimes, MPI and NVIDIA's libraries stay the host's, whose mpirun and driver they must match.
if(NOT CPACK_GENERATOR STREQUAL "TGZ")
  return()
endif()
find_program(patchelf patchelf REQUIRED)
find_program(dpkg_query dpkg-query)

set(tree "${CPACK_TEMPORARY_DIRECTORY}")
set(bundle "${tree}/${CPACK_CONVOY_LIBDIR}/convoy")
file(GLOB ours "${tree}/bin/*" "${tree}/${CPACK_CONVOY_TOOLS_DIR}/*" "${tree}/${CPACK_CONVOY_LIBDIR}/libconvoy.so.*.*")
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${ours} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|mvec|dl|rt|pthread|resolv|util|gcc_s|stdc[+][+])[.]" "^lib(mpi|cuda|cublas|cudnn|nccl)")

function(copy_licence library)
  get_filename_component(name "${library}" NAME)
  execute_process(COMMAND "${dpkg_query}" --search "*/${name}" OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" package "${owner}")
  if(library MATCHES "^(/usr)?/lib/" AND EXISTS "/usr/share/doc/${package}/copyright")
    configure_file("/usr/share/doc/${package}/copyright" "${tree}/${CPACK_CONVOY_DOCDIR}/licences/${package}" COPYONLY)
  else()
    message(WARNING "Add the licence of ${library} before you pass this tarball on")
  endif()
endfunction()

foreach(library IN LISTS libraries)
  get_filename_component(name "${library}" NAME)
  if(EXISTS "${bundle}/${name}") # Arrow's, which the install brings
    continue()
  endif()
  configure_file("${library}" "${bundle}/${name}" COPYONLY)
  execute_process(COMMAND "${patchelf}" --set-rpath "$ORIGIN" "${bundle}/${name}" COMMAND_ERROR_IS_FATAL ANY)
  copy_licence("${library}")
endforeach()

foreach(file IN LISTS ours)
  get_filename_component(folder "${file}" DIRECTORY)
  file(RELATIVE_PATH way "${folder}" "${bundle}")
  execute_process(COMMAND "${patchelf}" --set-rpath "$ORIGIN/${way}" "${file}" COMMAND_ERROR_IS_FATAL ANY)
endforeach()
