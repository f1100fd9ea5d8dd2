ctc_program(ctc-conform
  SOURCES backends_command.cpp eval_command.cpp fuzz_command.cpp main.cpp output.cpp
          progress.cpp run_command.cpp selftest_command.cpp setup.cpp shrink_command.cpp
  USES ctc_fuzz ctc_report CLI11::CLI11 fmt::fmt)

# These run the built program as a user would.
ctc_test(program
  SOURCES cases_test.cpp commands_test.cpp fuzz_test.cpp plugin_test.cpp signals_test.cpp
  USES ctc_worker
  NEEDS programs test_worker)
if(CTC_BUILD_TESTS)
  target_compile_definitions(program_test PRIVATE CTC_C_COMPILER="${CMAKE_C_COMPILER}")
endif()
