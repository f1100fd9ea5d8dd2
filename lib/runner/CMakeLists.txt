ctc_library(runner
  SOURCES backend_catalog.cpp case_files.cpp case_runner.cpp examiner.cpp requirement.cpp
          worker_pool.cpp
  USES ctc_worker ctc_judge
  PRIVATE fmt::fmt)
