# Enables CUDA where there is a toolkit, and sets CTC_HAS_CUDA. Defines cudnn::headers where there
# is cuDNN 9 too.
include_guard(GLOBAL)

option(CTC_CUDA "Build the GPU code if there is a CUDA Toolkit" ON)
set(CTC_CUDNN "" CACHE PATH "The folder with cuDNN's include and lib; empty to search")
if(NOT CTC_CUDA)
  message(STATUS "CUDA: switched off")
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER)
  find_program(nvcc NAMES $ENV{CUDACXX} nvcc PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin NO_CACHE)
  if(NOT nvcc)
    message(STATUS "CUDA: no nvcc found; building only the emulator")
    return()
  endif()
  # One that is too old, or that refuses this host compiler, must not stop the rest of the build.
  set(probe "${PROJECT_BINARY_DIR}/CMakeFiles/nvcc_probe")
  file(WRITE "${probe}.cu" "#include <span>\n__global__ void probe() {}\n")
  execute_process(COMMAND "${nvcc}" -std=c++20 -c "${probe}.cu" -o "${probe}.o"
                  RESULT_VARIABLE nvcc_failed ERROR_VARIABLE nvcc_error OUTPUT_QUIET)
  if(nvcc_failed)
    message(STATUS "CUDA: passing over ${nvcc}, which cannot compile C++20: ${nvcc_error}")
    return()
  endif()
  set(CMAKE_CUDA_COMPILER "${nvcc}" CACHE FILEPATH "nvcc")
endif()

if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" --list-gpu-arch OUTPUT_VARIABLE listed)
  string(REGEX MATCHALL "[0-9]+" known "${listed}")
  list(SORT known COMPARE NATURAL)
  list(GET known -1 newest)
  # The driver compiles the PTX of 90 for any later GPU that has no code here.
  set(architectures 75-real 80-real 90 ${newest}-real)
  list(REMOVE_ITEM architectures 90-real)
  set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "CUDA architectures")
endif()
enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_EXTENSIONS OFF)
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20) # CMake knows this only from 3.25.2.
find_package(CUDAToolkit REQUIRED)
set(CTC_HAS_CUDA ON)
message(STATUS "CUDA: ${CUDAToolkit_VERSION}, for ${CMAKE_CUDA_ARCHITECTURES}")

# PyPI's torch has its cuDNN in a package beside it.
set(cudnn_hints "${CTC_CUDNN}" "${CUDAToolkit_BIN_DIR}/.." "${CTC_LIBTORCH}"
                "${CTC_LIBTORCH}/../nvidia/cudnn" "$ENV{CTC_CUDA_LIBTORCH}/../nvidia/cudnn")
find_path(cudnn_include cudnn_adv.h HINTS ${cudnn_hints} PATH_SUFFIXES include NO_CACHE)
find_library(cudnn_file libcudnn.so.9 HINTS ${cudnn_hints} PATH_SUFFIXES lib lib64 NO_CACHE)
if(cudnn_include AND cudnn_file)
  message(STATUS "cuDNN: ${cudnn_file}")
  add_library(cudnn::headers INTERFACE IMPORTED)
  target_include_directories(cudnn::headers INTERFACE "${cudnn_include}" ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(cudnn::headers INTERFACE CTC_CUDNN_FILE="${cudnn_file}")
elseif(CTC_CUDNN)
  message(FATAL_ERROR "CTC_CUDNN=${CTC_CUDNN} holds no cuDNN 9")
else()
  message(STATUS "cuDNN: not found; set CTC_CUDNN to get the cudnn backend")
endif()
