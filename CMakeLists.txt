cmake_minimum_required(VERSION 3.22)
project(ctc-conform VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(CTC_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
option(CTC_REQUIRE_TESTS "Fail to configure when the tests' libraries are missing" OFF)
set(CTC_SANITIZERS "" CACHE STRING "The value of -fsanitize, such as address,undefined")
set(CTC_LIBTORCH "" CACHE STRING "LibTorch's root folder; empty to search; none to do without")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/scripts/cmake")
include(Dependencies)
include(Targets)

foreach(part IN ITEMS base case contract cpu cuda worker backends judge runner fuzz report python)
  add_subdirectory(lib/${part})
endforeach()
add_subdirectory(apps)

if(CTC_BUILD_TESTS)
  add_test(NAME SetUpScripts COMMAND "${PROJECT_SOURCE_DIR}/scripts/setup_test")
endif()
