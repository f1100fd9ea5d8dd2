# These leave cuda/device.h undefined: a program adds ctc_cuda or ctc_cuda_emulated after them.
ctc_library(gpu_backends
  SOURCES device_backend.cpp guarded_buffers.cpp kernel_backend.cpp
  USES ctc_worker)
target_compile_definitions(ctc_gpu_backends PRIVATE CTC_VERSION="${PROJECT_VERSION}")

if(TARGET cudnn::headers)
  ctc_library(cudnn_backend
    SOURCES cudnn_backend.cpp cudnn_ctc.cpp cudnn_library.cpp
    USES ctc_gpu_backends cudnn::headers
    PRIVATE ctc_host_call ctc_cpu ${CMAKE_DL_LIBS})

  if(CTC_BUILD_TESTS)
    # It holds the emulator, so that it and a program that links it see the same device.
    add_library(cudnn_double SHARED cudnn_double.cpp)
    set_target_properties(ctc_cuda_emulated PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_link_libraries(cudnn_double PRIVATE ctc_cuda_emulated cudnn::headers)
    ctc_test(cudnn SOURCES cudnn_test.cpp USES ctc_cudnn_backend cudnn_double)
    target_compile_definitions(cudnn_test PRIVATE CUDNN_DOUBLE="$<TARGET_FILE:cudnn_double>")
  endif()
endif()
