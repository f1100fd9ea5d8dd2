ctc_program(ctc-conform
  SOURCES backends_command.cpp eval_command.cpp main.cpp output.cpp run_command.cpp setup.cpp
  USES ctc_runner ctc_report CLI11::CLI11)
