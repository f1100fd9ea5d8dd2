# A project that uses an installed ctc-conform in its own tests.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)
enable_testing()

find_package(ctc-conform 0.1 REQUIRED COMPONENTS reference cuda_emulated plugin program
             OPTIONAL_COMPONENTS cuda)

# Compares the CUDA kernel with the reference. The emulated kernel needs no GPU.
add_executable(kernel_test kernel_test.cpp)
target_link_libraries(kernel_test PRIVATE ctc-conform::reference ctc-conform::cuda_emulated)
add_test(NAME EmulatedKernel COMMAND kernel_test "${ctc-conform_CASES}/numerics/masked-class.json")

if(TARGET ctc-conform::cuda)
  add_executable(gpu_kernel_test kernel_test.cpp)
  target_link_libraries(gpu_kernel_test PRIVATE ctc-conform::reference ctc-conform::cuda)
  add_test(NAME GpuKernel COMMAND gpu_kernel_test "${ctc-conform_CASES}/numerics/masked-class.json")
  set_tests_properties(GpuKernel PROPERTIES SKIP_RETURN_CODE 77)
endif()

# Put your own plugin's source here.
add_library(plugin MODULE ../../lib/backends/plugin/example.c)
target_link_libraries(plugin PRIVATE ctc-conform::plugin m)
add_test(NAME Plugin
         COMMAND ctc-conform::program fuzz -b "plugin:$<TARGET_FILE:plugin>" --cases 200 --seed 1)
