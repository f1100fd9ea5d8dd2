# The functions that define an installed program.
include_guard(GLOBAL)

# Everything that a user needs, without the tests.
add_custom_target(programs)
# The same, less our own workers for a GPU, which are marked ON_GPU.
add_custom_target(programs-without-gpu)

function(ctc_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ON_GPU" "" "SOURCES;USES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_USES})
  add_dependencies(programs ${name})
  if(NOT arg_ON_GPU)
    add_dependencies(programs-without-gpu ${name})
  endif()
  set_target_properties(${name} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${name})
endfunction()

# ctc_optional_program(NAME TARGET_THAT_IT_NEEDS ...)
function(ctc_optional_program name needed)
  if(TARGET ${needed})
    ctc_program(${name} ${ARGN})
  else()
    # One from an earlier configuration would still be found and used.
    file(REMOVE "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name}")
  endif()
endfunction()
