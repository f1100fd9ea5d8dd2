ctc_library(contract SOURCES backend_info.cpp outcome.cpp USES ctc_case)
