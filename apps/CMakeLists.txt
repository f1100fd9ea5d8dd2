# Everything that a user needs, without the tests.
add_custom_target(programs)

function(ctc_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_USES})
  add_dependencies(programs ${name})
  set_target_properties(${name} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${name})
endfunction()

add_subdirectory(ctc-conform)

ctc_program(ctc-conform-worker-cpu SOURCES workers/cpu_main.cpp USES ctc_cpu_backend)
ctc_program(ctc-conform-worker-plugin SOURCES workers/plugin_main.cpp USES ctc_plugin_backend)
ctc_program(ctc-conform-worker-selftest SOURCES workers/selftest_main.cpp USES ctc_planted_backend)
add_dependencies(programs example-plugin)

# The fuzzer mutates the suite, which it looks for at ../share from the program.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/ctc-conform")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/cases" "${PROJECT_BINARY_DIR}/share/ctc-conform/cases" SYMBOLIC)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/cases" DESTINATION share/ctc-conform)

if(TARGET libtorch::libtorch)
  ctc_program(ctc-conform-worker-libtorch SOURCES workers/libtorch_main.cpp USES ctc_libtorch_backend)
  if(TARGET benchmark::benchmark)
    add_executable(reference-benchmark benchmark/reference_benchmark.cpp)
    target_link_libraries(reference-benchmark PRIVATE ctc_cpu libtorch::libtorch benchmark::benchmark)
  endif()
else()
  # One from an earlier configuration would still be found and used.
  file(REMOVE "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ctc-conform-worker-libtorch")
endif()
