#pragma once

#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/variable.h>

#include <algorithm>
#include <optional>
#include <string>

// Reads and runs the graph that autograd has recorded for a loss.

namespace ctc {

// The path that the graph shows, if it has a CTC node. A reduction puts other nodes on top.
inline std::optional<std::string> path_in_graph(const torch::autograd::Node* node,
                                                const std::string& native) {
  if (node == nullptr) return std::nullopt;
  const std::string name = node->name();
  if (name.starts_with("CtcLossBackward")) return native;
  if (name == "CudnnCtcLossBackward0") return "cudnn-legacy";
  if (name == "CudnnCtcLossBackward1") return "cudnn-v8";
  for (const torch::autograd::Edge& edge : node->next_edges()) {
    if (auto path = path_in_graph(edge.function.get(), native)) return path;
  }
  return std::nullopt;
}

// Whether autograd's engine would pass `gradient` along `edge` as it is.
inline bool fits_edge(const at::Tensor& gradient, const torch::autograd::Edge& edge) {
  const auto& wanted = edge.function->input_metadata(edge.input_nr);
  return gradient.defined() && gradient.is_cpu() && wanted.device().is_cpu() &&
         gradient.dtype() == wanted.options().dtype() && wanted.is_same_shape(gradient);
}

// The gradient that the engine would give, from the same nodes but without its scheduling, which
// costs as much as they do on a small case. Nothing, with the graph intact, unless the graph is a
// chain on the CPU whose gradients all fit.
inline std::optional<at::Tensor> run_chain(const at::Tensor& loss, const at::Tensor& input,
                                           at::Tensor gradient) {
  using torch::autograd::Edge;
  const at::NoGradGuard no_second_order;
  const Edge end = torch::autograd::impl::gradient_edge(input);
  Edge edge = torch::autograd::impl::gradient_edge(loss);
  while (edge.is_valid() && fits_edge(gradient, edge)) {
    if (edge == end) return gradient;
    torch::autograd::Node& node = *edge.function;
    const auto& next = node.next_edges();
    if (std::ranges::count_if(next, &Edge::is_valid) != 1) break;
    const auto onward = std::ranges::find_if(next, &Edge::is_valid);
    torch::autograd::variable_list incoming(node.num_inputs());
    incoming.at(edge.input_nr) = std::move(gradient);
    gradient = std::move(node(std::move(incoming)).at(onward - next.begin()));
    edge = Edge(*onward);
  }
  return std::nullopt;
}

}  // namespace ctc
