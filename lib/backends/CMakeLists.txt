ctc_library(cpu_backend SOURCES cpu_backend.cpp host_call.cpp USES ctc_worker PRIVATE ctc_cpu)
target_compile_definitions(ctc_cpu_backend PRIVATE CTC_VERSION="${PROJECT_VERSION}")

if(TARGET libtorch::libtorch)
  # No fmt here: LibTorch's include folder brings its own version.
  ctc_library(libtorch_backend
    SOURCES libtorch/libtorch_backend.cpp libtorch/support.cpp
    USES ctc_worker
    PRIVATE ctc_cuda libtorch::libtorch)
endif()
