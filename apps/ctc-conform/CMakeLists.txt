ctc_program(ctc-conform
  SOURCES backends_command.cpp eval_command.cpp main.cpp output.cpp run_command.cpp setup.cpp
  USES ctc_runner ctc_report CLI11::CLI11)

# These run the built program as a user would.
ctc_test(program
  SOURCES cases_test.cpp commands_test.cpp signals_test.cpp
  USES ctc_worker
  NEEDS programs test_worker)
