if(TARGET cudnn::headers)
  ctc_library(cudnn_backend
    SOURCES cudnn_backend.cpp cudnn_ctc.cpp cudnn_library.cpp
    USES ctc_gpu_backends cudnn::headers
    PRIVATE ctc_cpu ${CMAKE_DL_LIBS})

  if(CTC_BUILD_TESTS)
    # It holds the emulator, so that it and a program that links it see the same device.
    add_library(fake_cudnn SHARED ../../testing/fake_cudnn.cpp)
    target_link_libraries(fake_cudnn PRIVATE ctc_cuda_emulated cudnn::headers)
    ctc_test(cudnn SOURCES cudnn_test.cpp USES ctc_cudnn_backend fake_cudnn)
    target_compile_definitions(cudnn_test PRIVATE FAKE_CUDNN="$<TARGET_FILE:fake_cudnn>")
  endif()
endif()
ctc_optional_program(ctc-conform-worker-cudnn ctc_cudnn_backend ON_GPU
  SOURCES main.cpp USES ctc_cudnn_backend ctc_gpu_backends ctc_cuda)
