# CPack runs this on the staged .deb. Debian's Zsh looks for a package's completions in a folder of its own.
set(zsh "${CPACK_TEMPORARY_DIRECTORY}/convoy/usr/share/zsh")
if(CPACK_GENERATOR STREQUAL "DEB")
  file(RENAME "${zsh}/site-functions" "${zsh}/vendor-completions")
endif()
