ctc_library(kernel_backend SOURCES kernel_backend.cpp USES ctc_gpu_backends)
target_compile_definitions(ctc_kernel_backend PRIVATE CTC_VERSION="${PROJECT_VERSION}")
ctc_program(ctc-conform-worker-cuda-emulated
  SOURCES emulated_main.cpp USES ctc_kernel_backend ctc_gpu_backends ctc_cuda_emulated)
ctc_optional_program(ctc-conform-worker-cuda ctc_cuda ON_GPU
  SOURCES main.cpp USES ctc_kernel_backend ctc_gpu_backends ctc_cuda)
