ctc_library(findings
  SOURCES acceptance.cpp bug.cpp bug_list.cpp symptom.cpp trigger_text.cpp widening.cpp
  USES ctc_judge
  PRIVATE fmt::fmt)
ctc_test(findings SOURCES bug_list_test.cpp USES ctc_findings)
