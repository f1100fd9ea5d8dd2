ctc_library(runner
  SOURCES backend_catalog.cpp benchmark.cpp case_files.cpp case_runner.cpp examiner.cpp python_backends.cpp
          requirement.cpp testbed.cpp worker_pool.cpp
  USES ctc_worker ctc_judge
  PRIVATE fmt::fmt)

if(CTC_BUILD_TESTS)
  add_executable(test_worker test_worker.cpp)
  set_target_properties(test_worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  target_link_libraries(test_worker PRIVATE ctc_cpu_backend)
  target_compile_definitions(test_worker PRIVATE CTC_BINARY_DIR="${PROJECT_BINARY_DIR}")
  ctc_test(runner SOURCES examiner_test.cpp USES ctc_runner NEEDS test_worker)
endif()
