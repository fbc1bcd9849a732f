add_custom_target(unit_tests)
set(test_seconds 300)
if(CONVOY_SANITIZE)
  set(test_seconds 3000)
endif()
set(test_seconds ${test_seconds} PARENT_SCOPE)

function(convoy_unit_test name)
  add_executable(${name}_test ${ARGN})
  target_include_directories(${name}_test PRIVATE "${PROJECT_SOURCE_DIR}/tests/unit")
  target_link_libraries(${name}_test PRIVATE GTest::gtest_main)
  # Tests spend their time in the library, so optimising them only slows the build.
  target_compile_options(${name}_test PRIVATE -O0)
  convoy_warnings(${name}_test)
  add_dependencies(unit_tests ${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT ${test_seconds})
endfunction()

# Each folder here tests the folder of libcore with the same name, and is one program.
foreach(folder base optim data ingest graph model search model_source device plan comm job runtime eval train merge bench
               forecast report queues api cli)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  convoy_unit_test(${folder} ${sources})
  target_link_libraries(${folder}_test PRIVATE convoy_${folder})
endforeach()

# The public interface is tested as a program sees it, against what the tools recorded.
target_compile_definitions(api_test PRIVATE CONVOY_GOLDEN_FOLDER="${PROJECT_SOURCE_DIR}/tests/golden")
add_library(example_program OBJECT "${PROJECT_SOURCE_DIR}/examples/predict/predict.cpp")
target_link_libraries(example_program PRIVATE convoy_api)
convoy_warnings(example_program)

# The tests of ONNX import write their own models, and run them.
target_link_libraries(runtime_test PRIVATE convoy_onnx convoy_onnx_proto)

# The tests of decoding write JPEG files of kinds that convoy does not.
target_link_libraries(data_test PRIVATE JPEG::JPEG)

# The GPU kernels' arithmetic of places is tested on any host.
target_sources(device_test PRIVATE "${PROJECT_SOURCE_DIR}/libcore/device/cuda/extent.cpp")

# The GPU's kernels, run on the host. Nothing that they need is absent there, so a skip is a failure.
if(TARGET cuda_stand_in)
  add_dependencies(device_test cuda_stand_in)
  set(stand_ins "$<TARGET_FILE_DIR:cuda_stand_in>")
  add_test(NAME device_on_stand_in
           COMMAND "${CMAKE_COMMAND}" -E env --unset=CUDA_VISIBLE_DEVICES "CONVOY_MODULES=${stand_ins}"
                   "LD_LIBRARY_PATH=${stand_ins}" $<TARGET_FILE:device_test> --gtest_filter=*Cuda*)
  set_tests_properties(device_on_stand_in PROPERTIES TIMEOUT 600 FAIL_REGULAR_EXPRESSION "SKIPPED;Running 0 tests")
endif()
