# Names all that is missing at once, since each attempt may cost a request to an administrator.
include(Libraries)
find_package(CLI11 2.1 QUIET)
ctc_need(CLI11::CLI11 "CLI11 2.1")
find_package(rapidcheck QUIET)
ctc_need(rapidcheck "RapidCheck")
ctc_import_library(mustache kainjow/mustache.hpp)
ctc_need(mustache::mustache "Kainjow Mustache 4.1, which is the one header kainjow/mustache.hpp")
if(ctc_missing)
  list(JOIN ctc_missing "\n  " listed)
  message(FATAL_ERROR "These libraries are missing, or older than this:\n  ${listed}\n"
          "Install them with their headers, or add their folder to CMAKE_PREFIX_PATH. With "
          "micromamba, mamba or conda on the PATH, scripts/ctc-conform and pip fetch libraries "
          "themselves, and need no root.")
endif()

include(LibTorch)

if(NOT BUILD_TESTING)
  return()
endif()
set(test_requirement QUIET)
if(CTC_REQUIRE_TESTS)
  set(test_requirement REQUIRED)
endif()
find_package(GTest CONFIG ${test_requirement})
find_package(benchmark ${test_requirement})
if(TARGET GTest::gmock_main)
  set(CTC_BUILD_TESTS ON)
  enable_testing()
  include(GoogleTest)
else()
  message(STATUS "GoogleTest or GoogleMock is missing: building without tests")
endif()
