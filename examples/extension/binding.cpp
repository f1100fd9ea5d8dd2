#include <torch/extension.h>

#include <tuple>

std::tuple<at::Tensor, at::Tensor> forward(const at::Tensor& log_probs, const at::Tensor& labels,
                                           const at::Tensor& input_lengths,
                                           const at::Tensor& label_lengths, int64_t blank);
at::Tensor backward(const at::Tensor& log_probs, const at::Tensor& labels,
                    const at::Tensor& input_lengths, const at::Tensor& label_lengths, int64_t blank,
                    const at::Tensor& losses, const at::Tensor& alpha);

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("forward", forward);
  module.def("backward", backward);
}
