if(TARGET cudnn::headers)
  ctc_library(cudnn_ctc
    SOURCES cudnn_ctc.cpp cudnn_library.cpp USES ctc_gpu_backends cudnn::headers PRIVATE ${CMAKE_DL_LIBS})
  # The tests link this to the emulator too.
  add_library(cudnn_worker OBJECT cudnn_backend.cpp)
  target_link_libraries(cudnn_worker PUBLIC ctc_cudnn_ctc ctc_cpu)

  if(CTC_BUILD_TESTS)
    # It holds the emulator, so that it and a program that links it see the same device.
    add_library(fake_cudnn SHARED ../../testing/fake_cudnn.cpp)
    target_link_libraries(fake_cudnn PRIVATE ctc_cuda_emulated cudnn::headers)
    ctc_test(cudnn SOURCES cudnn_test.cpp USES ctc_cudnn_ctc fake_cudnn)
    target_compile_definitions(cudnn_test PRIVATE FAKE_CUDNN="$<TARGET_FILE:fake_cudnn>")
  endif()
endif()
ctc_optional_program(ctc-conform-worker-cudnn cudnn_worker ON_GPU USES cudnn_worker ctc_gpu_backends ctc_cuda)
