# libconvoy.so, its one header, and the CMake package through which other programs find them.

set(public_headers "${PROJECT_BINARY_DIR}/include/public")
file(MAKE_DIRECTORY "${public_headers}/convoy")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/api/api.h" "${public_headers}/convoy/api.h" SYMBOLIC)

set_target_properties(convoy_api PROPERTIES OUTPUT_NAME convoy EXPORT_NAME convoy VERSION ${PROJECT_VERSION} SOVERSION 0
                                            VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(convoy_api INTERFACE "$<BUILD_INTERFACE:${public_headers}>")
target_compile_features(convoy_api INTERFACE cxx_std_20)
# It shows only its interface, and needs no MPI.
target_link_options(convoy_api PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/convoy")
install(TARGETS convoy_api EXPORT convoy INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(FILES api/api.h DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/convoy")
install(EXPORT convoy NAMESPACE convoy:: FILE convoy-config.cmake DESTINATION "${package_folder}")

include(CMakePackageConfigHelpers)
write_basic_package_version_file(convoy-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/convoy-config-version.cmake" DESTINATION "${package_folder}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/examples" DESTINATION "${CMAKE_INSTALL_DOCDIR}" PATTERN build EXCLUDE)
