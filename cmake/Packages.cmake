# `cpack` makes a .deb and a tarball of the install. scripts/package does it all.

set(CPACK_GENERATOR TGZ)
if(EXISTS /etc/debian_version AND NOT CONVOY_CONDA_PREFIX)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "train one neural network on many cores and nodes")
set(CPACK_PACKAGE_CONTACT "The convoy developers")
set(CPACK_PACKAGE_FILE_NAME "convoy-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                                WORLD_READ WORLD_EXECUTE)

set(CPACK_PRE_BUILD_SCRIPTS "${PROJECT_SOURCE_DIR}/cmake/BundleLibraries.cmake" "${PROJECT_SOURCE_DIR}/cmake/DebianLayout.cmake")
set(CPACK_CONVOY_TOOLS_DIR "${CONVOY_TOOLS_DIR}")
set(CPACK_CONVOY_LIBDIR "${CMAKE_INSTALL_LIBDIR}")
set(CPACK_CONVOY_DOCDIR "${CMAKE_INSTALL_DOCDIR}")

# The GPU back end is a package apart, so that the tools need none of NVIDIA's libraries.
# Unless the components are named, CPack packs a lone one in another layout.
get_cmake_property(CPACK_COMPONENTS_ALL COMPONENTS)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_CONVOY_PACKAGE_NAME convoy)
set(CPACK_DEBIAN_CONVOY_DESCRIPTION
    "Command-line tools that shard files, train under mpirun or a batch queue,\naverage checkpoints and time the interconnect, and a C++ library that\nreads their data sets and runs their models.")
set(CPACK_DEBIAN_CONVOY_PACKAGE_RECOMMENDS
    "mpi-default-bin, hdf5-filter-plugin, hdf5-filter-plugin-blosc-serial, hdf5-filter-plugin-zfp-serial")
set(CPACK_DEBIAN_CUDA_DESCRIPTION "The back end for NVIDIA's GPUs.")
set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS "convoy (= ${PROJECT_VERSION})")

include(CPack)
