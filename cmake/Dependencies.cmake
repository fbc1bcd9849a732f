set(CONVOY_CONDA_PREFIX "")
if(DEFINED ENV{CONDA_PREFIX})
  set(prefix "$ENV{CONDA_PREFIX}")
  cmake_path(IS_PREFIX prefix "${CMAKE_CXX_COMPILER}" NORMALIZE is_conda_compiler)
  if(is_conda_compiler)
    set(CONVOY_CONDA_PREFIX "${prefix}")
    # Its linker does not look among the system's libraries, which a site's MPI needs.
    string(APPEND CMAKE_EXE_LINKER_FLAGS " -Wl,--allow-shlib-undefined")
  endif()
endif()

# Before the environment is searched, so that a site's compiler wrapper leads to its own library.
find_package(MPI REQUIRED COMPONENTS C)

if(CONVOY_CONDA_PREFIX)
  # The compiler puts the environment first in every program's search path, whatever was linked.
  file(GLOB conda_mpi "${CONVOY_CONDA_PREFIX}/lib/libmpi.so*")
  string(FIND "${MPI_C_LIBRARIES}" "${CONVOY_CONDA_PREFIX}/lib/" at)
  if(conda_mpi AND at EQUAL -1)
    message(FATAL_ERROR "The conda environment's MPI could be loaded in place of ${MPI_C_LIBRARIES}. "
                        "Take it out with `micromamba remove openmpi`.")
  endif()
  # CMake would otherwise take the system's headers for the environment's libraries.
  list(APPEND CMAKE_PREFIX_PATH "${CONVOY_CONDA_PREFIX}")
endif()

find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(Iconv REQUIRED)
find_package(ZLIB REQUIRED)
find_package(BZip2 REQUIRED)
find_package(LibLZMA REQUIRED)
find_package(LibArchive REQUIRED)
find_package(FastFloat REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(GTest)

# Recent protobuf needs its own CMake package, which brings Abseil; Debian 12 has only CMake's module.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()

# Makes the target vendor::NAME from a header and a library. These libraries have no CMake package on some systems,
# or one that asks for more than we use (Debian's oneDNN wants the OpenCL headers).
function(convoy_find_library name header)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${name})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    message(FATAL_ERROR "Cannot find ${header} and lib${name}. Run scripts/setup, or use environment.yml.")
  endif()
  add_library(vendor::${name} UNKNOWN IMPORTED)
  set_target_properties(vendor::${name} PROPERTIES IMPORTED_LOCATION "${${name}_LIBRARY}"
                                                   INTERFACE_INCLUDE_DIRECTORIES "${${name}_INCLUDE_DIR}")
endfunction()

convoy_find_library(dnnl oneapi/dnnl/dnnl.hpp)
convoy_find_library(hwloc hwloc.h)
convoy_find_library(hwy hwy/highway.h)
convoy_find_library(pcre2-8 pcre2.h)
convoy_find_library(utf8proc utf8proc.h)
convoy_find_library(xxhash xxhash.h)
convoy_find_library(zstd zstd.h)
