ctc_library(judge
  SOURCES bounds.cpp diagnosis.cpp expectation.cpp facts.cpp finding.cpp gradient_check.cpp judge.cpp
          known.cpp loss_check.cpp reference.cpp result.cpp trigger.cpp version_range.cpp
  USES ctc_contract ctc_cpu
  PRIVATE fmt::fmt)
