# Before project(), in a build by pip: takes conda-forge's compiler and libraries if the system
# lacks its own.

if(NOT CMAKE_HOST_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()
execute_process(COMMAND bash "${CMAKE_CURRENT_LIST_DIR}/../lib/wheel-libraries"
                OUTPUT_VARIABLE libraries_prefix COMMAND_ERROR_IS_FATAL ANY)
if(libraries_prefix)
  list(PREPEND CMAKE_PREFIX_PATH "${libraries_prefix}")
  set(CMAKE_C_COMPILER "${libraries_prefix}/bin/gcc")
  set(CMAKE_CXX_COMPILER "${libraries_prefix}/bin/g++")
  set(ENV{PATH} "${libraries_prefix}/bin:$ENV{PATH}")
endif()
