add_library(ctc_plugin_header INTERFACE)
target_include_directories(ctc_plugin_header INTERFACE .)
install(FILES ctc-conform/plugin.h DESTINATION include/ctc-conform)
ctc_program(ctc-conform-worker-plugin
  SOURCES plugin_backend.cpp sanitizer.cpp
  USES ctc_host_call ctc_plugin_header ctc_cpu fmt::fmt ${CMAKE_DL_LIBS})

add_library(example-plugin MODULE example.c)
target_link_libraries(example-plugin PRIVATE ctc_plugin_header m)
set_target_properties(example-plugin PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_dependencies(programs example-plugin)
