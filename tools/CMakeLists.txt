# `eval` is also a shell builtin, so an install puts only the launcher on PATH.
set(CONVOY_TOOLS_DIR "${CMAKE_INSTALL_LIBEXECDIR}/convoy")

add_custom_target(tools)

function(convoy_tool name destination)
  string(REPLACE "-" "_" source ${name})
  add_executable(${source}_tool ${source}.cpp)
  set_target_properties(${source}_tool PROPERTIES OUTPUT_NAME ${name}
                                                  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  list(TRANSFORM ARGN PREPEND convoy_ OUTPUT_VARIABLE libraries)
  target_link_libraries(${source}_tool PRIVATE ${libraries})
  convoy_warnings(${source}_tool)
  add_dependencies(tools ${source}_tool)
  install(TARGETS ${source}_tool DESTINATION "${destination}")
endfunction()

convoy_tool(shard "${CONVOY_TOOLS_DIR}" ingest model cli)
convoy_tool(train "${CONVOY_TOOLS_DIR}" train cli_collective)
convoy_tool(eval "${CONVOY_TOOLS_DIR}" run cli_collective)
convoy_tool(merge-weights "${CONVOY_TOOLS_DIR}" merge cli)
# It scores models in one process, so it must start on a host that has no MPI.
target_link_options(merge_weights_tool PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--as-needed>)
convoy_tool(allreduce-bench "${CONVOY_TOOLS_DIR}" bench cli_collective)
convoy_tool(inspect "${CONVOY_TOOLS_DIR}" report cli)
convoy_tool(export-onnx "${CONVOY_TOOLS_DIR}" model cli)
convoy_tool(submit "${CONVOY_TOOLS_DIR}" jobs cli)
convoy_tool(convoy "${CMAKE_INSTALL_BINDIR}" launcher)

file(RELATIVE_PATH tools_from_bin "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBEXECDIR}/convoy")
target_compile_definitions(convoy_tool PRIVATE CONVOY_TOOLS_FROM_BIN="${tools_from_bin}")
