ctc_library(report
  SOURCES backend_list.cpp campaign_text.cpp diagnosis_output.cpp report_json.cpp table.cpp
  USES ctc_judge
  PRIVATE fmt::fmt)
target_compile_definitions(ctc_report PUBLIC CTC_VERSION="${PROJECT_VERSION}")
