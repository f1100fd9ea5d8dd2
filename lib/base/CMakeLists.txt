ctc_library(base
  SOURCES files.cpp input_error.cpp json.cpp json_field.cpp text.cpp
  USES nlohmann_json::nlohmann_json
  PRIVATE fmt::fmt)
ctc_test(base SOURCES files_test.cpp text_test.cpp USES ctc_base)
