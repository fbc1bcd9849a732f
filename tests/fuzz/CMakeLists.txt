add_library(fuzz_targets STATIC targets.cpp ingest_targets.cpp model_targets.cpp shard_target.cpp
                                tokenizer_target.cpp)
target_include_directories(fuzz_targets PUBLIC "${PROJECT_SOURCE_DIR}/tests/unit")
target_link_libraries(fuzz_targets PUBLIC convoy_ingest convoy_model_source convoy_plan)
target_compile_options(fuzz_targets PRIVATE -O0)
convoy_warnings(fuzz_targets)

convoy_unit_test(fuzz findings_test.cpp)
target_link_libraries(fuzz_test PRIVATE fuzz_targets)
target_compile_definitions(fuzz_test PRIVATE CONVOY_TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")

# The programs here look for the module beside themselves.
if(TARGET parquet_module)
  add_dependencies(fuzz_targets parquet_module)
  file(CREATE_LINK ../../bin/libconvoy-parquet.so "${CMAKE_CURRENT_BINARY_DIR}/libconvoy-parquet.so" SYMBOLIC)
endif()

add_library(fuzz_entry OBJECT libfuzzer.cpp onnx_mutation.cpp)
target_link_libraries(fuzz_entry PUBLIC fuzz_targets convoy_onnx_proto)
target_compile_options(fuzz_entry PRIVATE -O0)
convoy_warnings(fuzz_entry)

if(CONVOY_FUZZ)
  foreach(parsers base data ingest graph model onnx workdir hub model_source plan shard_proto graph_proto onnx_proto)
    target_compile_options(convoy_${parsers} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  if(TARGET parquet_module)
    target_compile_options(convoy_parquet_code PRIVATE -fsanitize=fuzzer-no-link)
  endif()
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
