# The back end's modules once more, over a stand-in for NVIDIA's libraries that runs on the host. See README.md here.
set(folder "${PROJECT_BINARY_DIR}/stand-in")

# It has the driver's name, since that is how convoy tells that a host may have a GPU.
file(GLOB stand_in_sources CONFIGURE_DEPENDS stand_in/*.cpp)
add_library(stand_in SHARED ${stand_in_sources})
set_target_properties(stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY "${folder}"
                                          CXX_VISIBILITY_PRESET default)
target_include_directories(stand_in PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(stand_in SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} "${cudnn_INCLUDE_DIR}"
                                                  "${nccl_INCLUDE_DIR}")
target_link_libraries(stand_in PRIVATE fmt::fmt Threads::Threads)
# It stays loaded, so that its threads, signal handlers and counts outlive a dlclose.
target_link_options(stand_in PRIVATE LINKER:--no-undefined LINKER:-z,nodelete)
convoy_warnings(stand_in)

file(GLOB stand_in_test_sources CONFIGURE_DEPENDS stand_in_test/*.cpp)
add_executable(stand_in_test ${stand_in_test_sources})
target_link_libraries(stand_in_test PRIVATE stand_in GTest::gtest Threads::Threads)
target_compile_options(stand_in_test PRIVATE -O0)
convoy_warnings(stand_in_test)
foreach(order late early)
  add_test(NAME stand_in_${order} COMMAND stand_in_test)
  set_tests_properties(stand_in_${order} PROPERTIES TIMEOUT 300
                       ENVIRONMENT "CONVOY_STAND_IN_ORDER=${order};LD_LIBRARY_PATH=${folder}")
endforeach()

set_source_files_properties(${CONVOY_CUDA_KERNELS} PROPERTIES LANGUAGE CXX)
convoy_module(cuda_stand_in cuda "${folder}" ${CONVOY_CUDA_KERNELS})
target_include_directories(cuda_stand_in BEFORE PRIVATE launch)
target_link_libraries(cuda_stand_in PRIVATE stand_in)
# A GPU faults on a misaligned load, which this processor would forgive.
target_compile_options(cuda_stand_in PRIVATE -O1 -fsanitize=alignment -fsanitize-undefined-trap-on-error)
convoy_warnings(cuda_stand_in)
add_custom_target(stand_ins DEPENDS cuda_stand_in)

if(TARGET convoy_nccl_code)
  convoy_module(nccl_stand_in nccl "${folder}")
  target_link_libraries(nccl_stand_in PRIVATE stand_in)
  add_dependencies(stand_ins nccl_stand_in)
endif()
