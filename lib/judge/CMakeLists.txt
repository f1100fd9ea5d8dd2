ctc_library(judge
  SOURCES bounds.cpp diagnosis.cpp error_map.cpp error_shape.cpp excerpt.cpp expectation.cpp facts.cpp
          finding.cpp gradient_bounds.cpp gradient_check.cpp habits.cpp judge.cpp known.cpp known_index.cpp
          loss_check.cpp mistakes.cpp reference.cpp requirement.cpp result.cpp summary.cpp test_call.cpp
          timeline.cpp trigger.cpp version_range.cpp witness.cpp
  USES ctc_contract ctc_cpu
  PRIVATE fmt::fmt)
ctc_test(judge
  SOURCES bounds_test.cpp diagnosis_test.cpp error_shape_test.cpp judge_test.cpp known_editing_test.cpp known_test.cpp
  USES ctc_judge)
