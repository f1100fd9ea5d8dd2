install(FILES register_kernels.cpp DESTINATION share/ctc-conform/backends/torch_emulated)
