file(GLOB sources CONFIGURE_DEPENDS "*.[17].md")

# `convoy help` reads a folder of its own, because packagers compress or drop share/man. The folder has each page as
# Markdown and, where possible, as a man page. Its file `topics` has each topic's name, a tab, and its summary.
set(manual "${CMAKE_CURRENT_BINARY_DIR}")
file(GLOB topics CONFIGURE_DEPENDS "*.7.md")
add_custom_command(OUTPUT "${manual}/topics"
  COMMAND "${CMAKE_COMMAND}" -E copy ${sources} "${manual}"
  COMMAND sed -s -n "3s/^convoy-\\([a-z-]*\\) - \\(.\\)/\\1\\t\\u\\2/p" ${topics} > "${manual}/topics"
  DEPENDS ${sources} VERBATIM)
add_custom_target(manual ALL DEPENDS "${manual}/topics")
add_dependencies(tools manual)
install(FILES ${sources} "${manual}/topics" DESTINATION "${CMAKE_INSTALL_DATADIR}/convoy/manual")

# Debian has the first, and conda-forge the second.
find_program(LOWDOWN_PROGRAM lowdown)
find_program(MD2MAN_PROGRAM go-md2man)
if(NOT LOWDOWN_PROGRAM AND NOT MD2MAN_PROGRAM)
  message(STATUS "Neither lowdown nor go-md2man is installed, so the manual stays in Markdown")
  return()
endif()

# Boxed tables overflow a terminal, and hyphenation splits options.
set(plain_tables "s/ expand allbox//")
set(no_hyphens "s/^[.]TH.*/&\\n.nh\\n.ad l/")

foreach(source IN LISTS sources)
  get_filename_component(page "${source}" NAME_WLE)
  get_filename_component(title "${page}" NAME_WLE)
  string(REGEX MATCH ".$" section "${page}")
  set(built "${manual}/${page}")
  if(MD2MAN_PROGRAM AND (CONVOY_CONDA_PREFIX OR NOT LOWDOWN_PROGRAM))
    set(heading "${CMAKE_CURRENT_BINARY_DIR}/${page}.heading")
    file(CONFIGURE OUTPUT "${heading}" CONTENT "# ${title} ${section} \"\" \"convoy ${PROJECT_VERSION}\"\n\n")
    set(convert "${CMAKE_COMMAND}" -E cat "${heading}" "${source}" | "${MD2MAN_PROGRAM}" -out "${built}")
  else()
    set(convert "${LOWDOWN_PROGRAM}" -s -Tman --out-no-smarty -M "title=${title}" -M "section=${section}"
                -M "source=convoy ${PROJECT_VERSION}" "${source}" | sed -e "${plain_tables}" -e "${no_hyphens}" > "${built}")
  endif()
  add_custom_command(OUTPUT "${built}" COMMAND ${convert} DEPENDS "${source}" VERBATIM)
  list(APPEND pages "${built}")
  install(FILES "${built}" DESTINATION "${CMAKE_INSTALL_MANDIR}/man${section}")
endforeach()
add_custom_target(man_pages DEPENDS ${pages})
add_dependencies(manual man_pages)
install(FILES ${pages} DESTINATION "${CMAKE_INSTALL_DATADIR}/convoy/manual")
