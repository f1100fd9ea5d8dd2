# A project that was written for release 0.1. scripts/install_test builds it on today's installation.
cmake_minimum_required(VERSION 3.22)
project(released_consumer LANGUAGES C CXX)
enable_testing()

find_package(ctc-conform 0.1 REQUIRED COMPONENTS reference cuda_emulated plugin program)

add_executable(headers_test headers_test.cpp)
target_link_libraries(headers_test PRIVATE ctc-conform::reference ctc-conform::cuda_emulated)
add_test(NAME Headers COMMAND headers_test "${CMAKE_CURRENT_SOURCE_DIR}/uniform.json")

add_library(plugin MODULE plugin_test.c)
set_target_properties(plugin PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(plugin PRIVATE ctc-conform::plugin m)
add_test(NAME Plugin COMMAND ctc-conform::program run "${CMAKE_CURRENT_SOURCE_DIR}/one-frame.json"
                             -b "plugin:$<TARGET_FILE:plugin>" --json -)
set_tests_properties(Plugin PROPERTIES
                     PASS_REGULAR_EXPRESSION "\"version\": \"1.4.0\".*\"calls\": 2,.*\"pass\": 2,")

add_test(NAME Suite COMMAND ctc-conform::program eval "${ctc-conform_CASES}/lengths/one-frame.json")
