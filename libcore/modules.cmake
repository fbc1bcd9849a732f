# The back ends that are loaded at run time. Their host code is compiled once, for these and for the tests' stand-ins.

file(GLOB cuda_host_sources CONFIGURE_DEPENDS device/cuda/*.cpp)
file(GLOB cuda_kernel_sources CONFIGURE_DEPENDS device/cuda/*.cu)
set(CONVOY_CUDA_KERNELS ${cuda_kernel_sources} PARENT_SCOPE)

convoy_module_code(cuda device ${cuda_host_sources})
target_link_libraries(convoy_cuda_code PUBLIC convoy_graph convoy_optim)
target_include_directories(convoy_cuda_code SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} "${cudnn_INCLUDE_DIR}")

convoy_module(cuda_module cuda "${PROJECT_BINARY_DIR}/bin" ${cuda_kernel_sources})
target_link_libraries(cuda_module PRIVATE CUDA::cublas vendor::cudnn)
target_compile_options(cuda_module PRIVATE --extended-lambda --expt-relaxed-constexpr
                                           -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers
                                           $<$<BOOL:${CONVOY_WERROR}>:--Werror=all-warnings>)
set(modules cuda_module)

if(CONVOY_HAS_NCCL)
  file(GLOB nccl_sources CONFIGURE_DEPENDS comm/nccl/*.cpp)
  convoy_module_code(nccl comm ${nccl_sources})
  target_link_libraries(convoy_nccl_code PUBLIC convoy_base)
  target_include_directories(convoy_nccl_code SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} "${nccl_INCLUDE_DIR}")
  convoy_module(nccl_module nccl "${PROJECT_BINARY_DIR}/bin")
  target_link_libraries(nccl_module PRIVATE vendor::nccl)
  list(APPEND modules nccl_module)
endif()

install(TARGETS ${modules} DESTINATION "${CONVOY_TOOLS_DIR}" COMPONENT cuda)
add_dependencies(tools ${modules})
