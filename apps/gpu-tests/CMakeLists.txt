# The GPU side as a user would run it, as far as that can be done without a GPU.
ctc_test(gpu_programs
  SOURCES cudnn_worker_test.cpp emulated_test.cpp fast_path_test.cpp no_gpu_test.cpp
  USES ctc_fuzz ctc_cuda_driver
  NEEDS programs)
target_include_directories(gpu_programs_test PRIVATE ..)

if(CTC_HAS_CUDA)
  ctc_test(sticky_errors SOURCES sticky_errors_test.cpp USES ctc_contract CUDA::cudart_static)
  list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_include)
  target_compile_definitions(sticky_errors_test PRIVATE CUDA_INCLUDE_FOLDER="${cuda_include}")
endif()

if(TARGET fake_cudnn)
  # The real adapter and probes, on the emulator and the fake cuDNN.
  add_executable(emulated-cudnn-worker)
  target_link_libraries(emulated-cudnn-worker PRIVATE cudnn_worker fake_cudnn)
  add_executable(emulated-gpu-probe)
  target_link_libraries(emulated-gpu-probe PRIVATE gpu_probes fake_cudnn)
  set_target_properties(emulated-cudnn-worker emulated-gpu-probe PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  add_dependencies(gpu_programs_test emulated-cudnn-worker emulated-gpu-probe)
  target_compile_definitions(gpu_programs_test PRIVATE FAKE_CUDNN="$<TARGET_FILE:fake_cudnn>")
else()
  target_compile_definitions(gpu_programs_test PRIVATE FAKE_CUDNN="")
endif()

if(TARGET ctc_cuda_libtorch_backend)
  add_executable(cuda-libtorch-worker ${PROJECT_SOURCE_DIR}/lib/backends/libtorch/main.cpp)
  target_link_libraries(cuda-libtorch-worker PRIVATE ctc_cuda_libtorch_backend)
  set_target_properties(cuda-libtorch-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  add_dependencies(gpu_programs_test cuda-libtorch-worker)
endif()
