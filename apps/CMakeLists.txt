# Everything that a user needs, without the tests.
add_custom_target(programs)

function(ctc_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_USES})
  add_dependencies(programs ${name})
endfunction()

add_subdirectory(ctc-conform)

ctc_program(ctc-conform-worker-cpu SOURCES workers/cpu_main.cpp USES ctc_cpu_backend)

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
