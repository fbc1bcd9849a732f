find_program(LOWDOWN_PROGRAM lowdown)
if(NOT LOWDOWN_PROGRAM)
  message(STATUS "lowdown is not installed, so the manual stays in Markdown")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS "*.[17].md")
foreach(source IN LISTS sources)
  get_filename_component(page "${source}" NAME_WLE)
  get_filename_component(title "${page}" NAME_WLE)
  string(REGEX MATCH ".$" section "${page}")
  file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/man${section}")
  set(built "${CMAKE_CURRENT_BINARY_DIR}/man${section}/${page}")
  add_custom_command(OUTPUT "${built}"
                     COMMAND "${LOWDOWN_PROGRAM}" -s -Tman --out-no-smarty -M "title=${title}" -M "section=${section}"
                             -M "source=convoy ${PROJECT_VERSION}" -o "${built}" "${source}"
                     DEPENDS "${source}" VERBATIM)
  list(APPEND pages "${built}")
  install(FILES "${built}" DESTINATION "${CMAKE_INSTALL_MANDIR}/man${section}")
endforeach()
add_custom_target(manual ALL DEPENDS ${pages})
