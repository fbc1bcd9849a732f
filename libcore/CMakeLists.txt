# In layers: a library may use only those above it.

convoy_library(base
  PRIVATE vendor::hwy vendor::xxhash vendor::utf8proc Iconv::Iconv tomlplusplus::tomlplusplus)
target_link_libraries(convoy_base PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(convoy_base PRIVATE CONVOY_VERSION="${PROJECT_VERSION}" HWY_DISABLED_TARGETS=HWY_SSSE3)
# Highway includes such a file again for every instruction set, so it cannot share a unit.
convoy_compile_alone(base/matrix.cpp)

convoy_library(optim
  USES base)

convoy_proto(shard)
convoy_library(data
  USES base
  PRIVATE convoy_shard_proto vendor::zstd JPEG::JPEG PNG::PNG reader::webp vendor::pcre2-8 vendor::utf8proc
          simdjson::simdjson)

convoy_library(ingest
  USES data
  PRIVATE ZLIB::ZLIB BZip2::BZip2 LibLZMA::LibLZMA vendor::zstd LibArchive::LibArchive FastFloat::fast_float
          simdjson::simdjson reader::hdf5 reader::nifti reader::tiff)
if("parquet" IN_LIST CONVOY_READERS)
  convoy_parquet_module()
endif()

convoy_proto(graph)
convoy_library(graph
  USES base
  PRIVATE convoy_graph_proto)
# A unit is linked whole, and protobuf aborts if the GPU's module brings a second copy of the schema.
convoy_compile_alone(graph/graph_text.cpp graph/op_reading.cpp graph/op_writing.cpp graph/dropout_rates.cpp)

convoy_library(model
  USES data graph)

convoy_proto(onnx)
convoy_library(onnx
  USES model
  PRIVATE convoy_onnx_proto)

convoy_library(search
  USES base)

convoy_library(workdir
  USES onnx search
  PRIVATE convoy_onnx_proto)

convoy_library(hub
  USES workdir)

convoy_library(model_source
  USES hub)

convoy_library(device
  USES graph optim
  PRIVATE vendor::dnnl vendor::hwy OpenMP::OpenMP_CXX)
target_compile_definitions(convoy_device PRIVATE HWY_DISABLED_TARGETS=HWY_SSSE3)
convoy_compile_alone(device/cpu/simd/*.cpp)

convoy_library(plan
  USES graph)

convoy_library(comm
  USES base
  PRIVATE MPI::MPI_C)
target_compile_definitions(convoy_comm PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
# A unit is linked whole, and a program that uses only threads must start without MPI.
convoy_compile_alone(comm/mpi/*.cpp comm/world.cpp)

convoy_library(job
  USES comm
  PRIVATE vendor::hwloc)
convoy_compile_alone(job/watchdog/watchdog.cpp)

convoy_library(runtime
  USES model device plan job)
convoy_compile_alone(runtime/device_communicator_choice.cpp) # it needs the watchdog, and so MPI

convoy_library(eval
  USES runtime model_source
  PRIVATE vendor::hwy)
convoy_compile_alone(eval/output_scans.cpp)

convoy_library(cli
  SOURCES arguments.cpp command.cpp option.cpp run_tool.cpp
  USES base
  PRIVATE CLI11::CLI11)

convoy_library(train
  USES eval cli)

convoy_library(merge
  USES eval)

convoy_library(bench
  USES runtime)

convoy_library(forecast
  USES train bench)

convoy_library(report
  USES hub)

convoy_library(queues
  USES report)

convoy_library(api SHARED
  PRIVATE convoy_eval)
include(package.cmake)

# Apart from the rest of cli, so that only the tools that run on several ranks link MPI.
convoy_library(cli_collective FOLDER cli
  SOURCES run_collective_tool.cpp
  USES cli job)

# An object, since nothing refers to it and a linker would leave it in an archive.
add_library(convoy_openmp_binding OBJECT cli/openmp_binding.cpp)
convoy_warnings(convoy_openmp_binding)

convoy_library(cli_queues FOLDER cli
  SOURCES run_job_tool.cpp
  USES cli queues)

convoy_library(launcher FOLDER cli
  SOURCES launcher.cpp
  USES base)

if(CONVOY_HAS_CUDA)
  include(modules.cmake)
endif()
