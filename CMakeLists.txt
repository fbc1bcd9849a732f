cmake_minimum_required(VERSION 3.22)
project(convoy VERSION 0.1.0 LANGUAGES C CXX)

option(CONVOY_TESTS "Build the unit tests, if GoogleTest is installed" ON)
option(CONVOY_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The same objects go into the tools, the modules and libconvoy. Hidden symbols keep calls between them direct.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# An installed tool finds the libraries that it was built with, such as a site's MPI, wherever the tree is moved.
option(CMAKE_INSTALL_RPATH_USE_LINK_PATH "Record the folders of libraries outside the system's" ON)
# Most of a file's compile time goes on library headers, so files are compiled several to a unit.
option(CMAKE_UNITY_BUILD "Compile several files at once; OFF makes small changes quicker to rebuild" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16 CACHE STRING "Files in each unit")

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let checkouts and build folders share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${CCACHE_PROGRAM}")
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Readers.cmake)
include(cmake/Cuda.cmake)
include(cmake/Sanitizers.cmake)
include(cmake/Targets.cmake)

# `eval` is also a shell builtin, so an install puts only the launcher on PATH.
set(CONVOY_TOOLS_DIR "${CMAKE_INSTALL_LIBEXECDIR}/convoy")
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME convoy)
add_custom_target(tools)

add_subdirectory(libcore)
add_subdirectory(tools)
add_subdirectory(man)
install(FILES completions/convoy.bash DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" RENAME convoy)
install(FILES completions/_convoy DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/site-functions")
install(DIRECTORY formats scripts/jobs scripts/spark DESTINATION "${CMAKE_INSTALL_DOCDIR}" PATTERN __pycache__ EXCLUDE)
include(cmake/Packages.cmake)

if(CONVOY_TESTS)
  add_subdirectory(tests/pytorch)
endif()
if(CONVOY_TESTS AND GTest_FOUND)
  enable_testing()
  if(CONVOY_HAS_CUDA AND CONVOY_HAS_NCCL)
    add_subdirectory(tests/cuda)
  endif()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
endif()
