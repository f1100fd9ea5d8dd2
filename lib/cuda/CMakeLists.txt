ctc_library(cuda_driver SOURCES driver.cpp PRIVATE ${CMAKE_DL_LIBS})

# Each of these two defines device.h, and a program links one of them.
ctc_library(cuda_device SOURCES device_driver.cpp PRIVATE ctc_cuda_driver ${CMAKE_DL_LIBS})
add_subdirectory(emulator)

# Our kernel on the emulator. ctc_cuda has the same functions, on a GPU.
ctc_emulated_cuda(ctc_emulated_kernels ctc_loss.cu)
ctc_library(cuda_emulated SOURCES $<TARGET_OBJECTS:ctc_emulated_kernels> PRIVATE ctc_emulator)
set_target_properties(ctc_cuda_emulated PROPERTIES LINKER_LANGUAGE CXX)

# clang-tidy cannot parse a launch, so this shows it the kernels alone.
add_library(ctc_kernels_for_lint OBJECT EXCLUDE_FROM_ALL kernel/for_lint.cpp)
target_include_directories(ctc_kernels_for_lint PRIVATE ..)
target_include_directories(ctc_kernels_for_lint SYSTEM PRIVATE emulator/include)

if(CTC_HAS_CUDA)
  add_library(ctc_cuda_kernels OBJECT ctc_loss.cu)
  target_include_directories(ctc_cuda_kernels PRIVATE "${PROJECT_SOURCE_DIR}/lib")
  set(nvcc_options -lineinfo -Xptxas=--warn-on-spills,--warn-on-local-memory-usage)
  if(CTC_WARNINGS_AS_ERRORS)
    list(APPEND nvcc_options -Werror=all-warnings -Xptxas=--warning-as-error)
  endif()
  # The host compiler's options are dropped.
  set_target_properties(ctc_cuda_kernels PROPERTIES
                        COMPILE_OPTIONS "${nvcc_options}" EXPORT_COMPILE_COMMANDS OFF)
  ctc_library(cuda
    SOURCES $<TARGET_OBJECTS:ctc_cuda_kernels>
    PRIVATE ctc_cuda_device CUDA::cudart_static)
  set_target_properties(ctc_cuda PROPERTIES LINKER_LANGUAGE CXX)
endif()

if(CTC_BUILD_TESTS)
  add_library(fake_cuda_driver MODULE ../testing/fake_cuda_driver.cpp)
  set_target_properties(fake_cuda_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/fake-driver")
  add_subdirectory(emulator/kernels)
  ctc_test(cuda
    SOURCES ctc_loss_test.cpp driver_test.cpp emulator/kernels_test.cpp
            $<TARGET_OBJECTS:emulator_test_kernels>
    USES ctc_cuda_driver ctc_cuda_emulated ctc_case
    NEEDS fake_cuda_driver)
  target_compile_definitions(cuda_test PRIVATE FAKE_DRIVER="$<TARGET_FILE:fake_cuda_driver>")
  if(CTC_HAS_CUDA)
    # A small toolkit may lack cuobjdump. PyPI's PyTorch brings one, with Triton.
    find_program(CTC_CUOBJDUMP cuobjdump
                 HINTS "${CUDAToolkit_BIN_DIR}" "${CTC_CUDA_LIBTORCH}/../triton/backends/nvidia/bin")
    add_test(NAME Kernel.MachineCode
             COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/sass_test.py" "${CTC_CUOBJDUMP}"
                     $<TARGET_OBJECTS:ctc_cuda_kernels>)
    set_tests_properties(Kernel.MachineCode PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endif()
