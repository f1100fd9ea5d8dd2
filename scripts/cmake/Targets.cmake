# The flags that every target shares, and one function for each kind of target.

# No fused multiply-add unless the source asks for it: recipes and rounding must give the same
# bits on every platform.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers)
if(CTC_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()
if(CTC_SANITIZERS)
  add_compile_options(-fsanitize=${CTC_SANITIZERS} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${CTC_SANITIZERS})
endif()
if(CTC_SANITIZERS STREQUAL "thread")
  add_compile_options(-Wno-tsan) # GCC warns of Asio's fences, though its queue has a mutex too.
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# ctc_library(NAME SOURCES ... [USES ...] [PRIVATE ...]) defines ctc_NAME.
function(ctc_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;PRIVATE")
  add_library(ctc_${name} STATIC ${arg_SOURCES})
  target_include_directories(ctc_${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/lib>")
  target_compile_features(ctc_${name} INTERFACE cxx_std_20)
  target_link_libraries(ctc_${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()

# For code that runs once for a command or a bug, and not for each call. It compiles in half the time.
function(ctc_seldom_runs target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
endfunction()

# ctc_test(NAME SOURCES ... [USES ...] [NEEDS programs...]) defines NAME_test.
function(ctc_test name)
  if(NOT CTC_BUILD_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;NEEDS")
  add_executable(${name}_test ${arg_SOURCES})
  set_target_properties(${name}_test PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  target_link_libraries(${name}_test PRIVATE ${arg_USES} fmt::fmt GTest::gmock_main)
  target_compile_definitions(${name}_test PRIVATE CTC_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                  CTC_BINARY_DIR="${PROJECT_BINARY_DIR}")
  # Test bodies gain nothing from optimisation, and take twice as long to compile with it.
  target_compile_options(${name}_test PRIVATE -O0)
  if(arg_NEEDS)
    add_dependencies(${name}_test ${arg_NEEDS})
  endif()
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 600 ENVIRONMENT "RC_PARAMS=seed=20240229")
endfunction()

# ctc_fuzzer(NAME USES ...) defines NAME_fuzzer, which only the fuzz preset can link.
add_custom_target(fuzzers)
function(ctc_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES")
  add_executable(${name}_fuzzer EXCLUDE_FROM_ALL ${name}_fuzzer.cpp)
  set_target_properties(${name}_fuzzer PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  target_link_libraries(${name}_fuzzer PRIVATE ${arg_USES})
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  target_compile_definitions(${name}_fuzzer PRIVATE CTC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()
