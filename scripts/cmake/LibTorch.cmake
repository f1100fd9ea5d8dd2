# Defines the target libtorch::libtorch where a usable LibTorch exists.
#
# LibTorch's own TorchConfig.cmake is not used: in a CUDA build, which PyPI's is, it demands the
# CUDA Toolkit, though calling ctc_loss needs none.

include(Cuda)

set(CTC_CUDA_LIBTORCH "$ENV{CTC_CUDA_LIBTORCH}" CACHE PATH
    "A CUDA build of LibTorch, only for tests of the worker's CUDA code")

# Defines NAME::NAME, and NAME::cuda if that is a CUDA build whose headers we can compile.
function(import_libtorch name root)
  add_library(${name}::${name} INTERFACE IMPORTED)
  target_include_directories(${name}::${name} INTERFACE
                             "${root}/include" "${root}/include/torch/csrc/api/include")
  foreach(part IN ITEMS torch torch_cpu c10)
    target_link_libraries(${name}::${name} INTERFACE "${root}/lib/lib${part}${CMAKE_SHARED_LIBRARY_SUFFIX}")
  endforeach()
  if(NOT APPLE)
    # libtorch.so has no symbol that we call, yet it is what loads the CUDA kernels. The libraries'
    # own dependencies, such as a newer libstdc++, are found through their run paths.
    target_link_options(${name}::${name} INTERFACE
                        "LINKER:--no-as-needed" "LINKER:--allow-shlib-undefined")
  endif()
  if(CTC_HAS_CUDA AND EXISTS "${root}/lib/libtorch_cuda.so")
    add_library(${name}::cuda INTERFACE IMPORTED)
    target_include_directories(${name}::cuda INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
    target_link_libraries(${name}::cuda INTERFACE
                          ${name}::${name} "${root}/lib/libtorch_cuda.so" "${root}/lib/libc10_cuda.so")
  endif()
endfunction()

if(CTC_CUDA_LIBTORCH AND CTC_CUDA)
  import_libtorch(cuda_libtorch "${CTC_CUDA_LIBTORCH}")
  if(NOT TARGET cuda_libtorch::cuda)
    message(FATAL_ERROR "CTC_CUDA_LIBTORCH needs nvcc, and a folder that has lib/libtorch_cuda.so")
  endif()
endif()

if(CTC_LIBTORCH STREQUAL "none")
  message(STATUS "LibTorch: switched off")
  return()
endif()

set(torch_marker "include/torch/csrc/api/include/torch/torch.h")
set(torch_root "${CTC_LIBTORCH}")
if(NOT torch_root)
  find_path(found_torch_root "${torch_marker}" NO_CACHE
            HINTS ENV LIBTORCH ENV CONDA_PREFIX ${CMAKE_PREFIX_PATH} "${Torch_DIR}/../../..")
  if(NOT found_torch_root)
    message(STATUS "LibTorch: not found; set CTC_LIBTORCH to get the libtorch backend")
    return()
  endif()
  get_filename_component(torch_root "${found_torch_root}" ABSOLUTE)
elseif(NOT EXISTS "${torch_root}/${torch_marker}")
  message(FATAL_ERROR "CTC_LIBTORCH=${torch_root} holds no ${torch_marker}")
endif()

execute_process(COMMAND "${PROJECT_SOURCE_DIR}/scripts/lib/check-libtorch" "${torch_root}"
                RESULT_VARIABLE torch_unusable
                OUTPUT_VARIABLE torch_description OUTPUT_STRIP_TRAILING_WHITESPACE)
if(torch_unusable AND CTC_LIBTORCH)
  message(FATAL_ERROR "LibTorch in ${torch_root} cannot be used: ${torch_description}")
elseif(torch_unusable)
  message(STATUS "LibTorch: passing over ${torch_root}: ${torch_description}")
  return()
endif()
message(STATUS "LibTorch: ${torch_description} in ${torch_root}")

import_libtorch(libtorch "${torch_root}")
