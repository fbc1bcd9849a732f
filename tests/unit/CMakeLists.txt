# Each folder here tests the folder of libcore with the same name, and is one program.
foreach(folder base data ingest graph model device plan comm run train merge bench jobs cli)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  if(NOT sources)
    continue()
  endif()
  add_executable(${folder}_test ${sources})
  target_include_directories(${folder}_test PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(${folder}_test PRIVATE convoy_${folder} GTest::gtest_main)
  # Tests spend their time in the library, so optimising them only slows the build.
  target_compile_options(${folder}_test PRIVATE -O0)
  convoy_warnings(${folder}_test)
  add_test(NAME ${folder} COMMAND ${folder}_test)
  set_tests_properties(${folder} PROPERTIES TIMEOUT 300)
endforeach()

# The tests of ONNX import write their own models, and run them.
target_link_libraries(run_test PRIVATE convoy_onnx_proto)
