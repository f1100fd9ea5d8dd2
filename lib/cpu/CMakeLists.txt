ctc_library(cpu
  SOURCES arbitrary_precision.cpp enumeration.cpp evaluation.cpp fast.cpp fast_kernel.cpp plain.cpp
  USES ctc_case
  PRIVATE hwy::hwy mpfr::mpfr Boost::headers Threads::Threads)
ctc_test(cpu
  SOURCES closed_form_test.cpp evaluation_test.cpp fast_test.cpp properties_test.cpp
  USES ctc_cpu hwy::hwy rapidcheck)
