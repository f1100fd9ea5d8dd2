// Makes the functions of LossCTC.cu the CUDA kernels of ctc_loss, as PyTorch's own build does.

#include <ATen/core/Tensor.h>
#include <ATen/ops/_ctc_loss_backward_native.h>
#include <ATen/ops/_ctc_loss_native.h>
#include <torch/library.h>

TORCH_LIBRARY_IMPL(aten, CUDA, kernels) {
  kernels.impl("_ctc_loss", at::native::ctc_loss_gpu);
  kernels.impl("_ctc_loss_backward", at::native::ctc_loss_backward_gpu);
  // These two copy the lengths to the host, and call the others.
  kernels.impl("_ctc_loss.Tensor", at::native::ctc_loss_tensor);
  kernels.impl("_ctc_loss_backward.Tensor", at::native::ctc_loss_backward_tensor);
}
