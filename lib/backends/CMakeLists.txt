ctc_library(host_call SOURCES host_call.cpp USES ctc_worker)

ctc_library(cpu_backend SOURCES cpu_backend.cpp USES ctc_host_call PRIVATE ctc_cpu)
target_compile_definitions(ctc_cpu_backend PRIVATE CTC_VERSION="${PROJECT_VERSION}")

ctc_library(planted_backend
  SOURCES planted/planted_backend.cpp planted/planted_kernel.cpp
  USES ctc_host_call)

add_library(ctc_plugin_header INTERFACE)
target_include_directories(ctc_plugin_header INTERFACE plugin)
install(FILES plugin/ctc-conform/plugin.h DESTINATION include/ctc-conform)
ctc_library(plugin_backend
  SOURCES plugin/plugin_backend.cpp
  USES ctc_host_call
  PRIVATE ctc_plugin_header ctc_cpu fmt::fmt ${CMAKE_DL_LIBS})

add_library(example-plugin MODULE plugin/example.c)
target_link_libraries(example-plugin PRIVATE ctc_plugin_header m)
set_target_properties(example-plugin PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

add_subdirectory(gpu)

add_subdirectory(libtorch)
