# This leaves cuda/device.h undefined: a program adds ctc_cuda_device or ctc_emulator after it.
ctc_library(gpu_backends
  SOURCES device_backend.cpp guarded_buffers.cpp variations.cpp USES ctc_host_call)
