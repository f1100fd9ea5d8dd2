ctc_library(cuda_build
  SOURCES build.cpp build_cache.cpp compiler.cpp
  USES ctc_contract
  PRIVATE ctc_cuda_rewriter ctc_cuda_driver fmt::fmt)
ctc_program(ctc-conform-emulator-build SOURCES build_main.cpp USES ctc_cuda_build fmt::fmt)

ctc_library(device_plugin
  SOURCES device_plugin.cpp
  USES ctc_gpu_backends ctc_cuda_build
  PRIVATE ctc_plugin_library)
ctc_program(ctc-conform-worker-cu SOURCES main.cpp USES ctc_device_plugin ctc_cuda_device)
ctc_program(ctc-conform-worker-cu-emulated
  SOURCES emulated_main.cpp USES ctc_device_plugin ctc_emulator)
# The user's library calls the emulator in this program.
set_target_properties(ctc-conform-worker-cu-emulated PROPERTIES ENABLE_EXPORTS ON)
