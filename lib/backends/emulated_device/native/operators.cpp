// PyTorch's own operators on the device. Each one's CPU kernel does the work, in the device's
// memory.

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <algorithm>
#include <vector>

#include "tensors.h"

namespace ctc::emulated_device {
namespace {

using c10::IValue;
using c10::OperatorHandle;
using torch::jit::Stack;

// As `Rule` in operators.py.
enum class Rule : int { same_device, takes_host_scalars, declined };

const c10::DispatchKeySet kCpu(c10::DispatchKey::CPU);

// Replaces each tensor in `value`, which may be a list of them.
template <class Change>
void change_tensors(IValue& value, const Change& change) {
  if (value.isTensor()) {
    value = change(value.toTensor());
  } else if (value.isTensorList() || value.isOptionalTensorList()) {
    const c10::impl::GenericList list = value.toList().copy();
    for (std::size_t i = 0; i < list.size(); ++i) {
      if (const IValue item = list.get(i); item.isTensor()) list.set(i, change(item.toTensor()));
    }
    value = list;
  }
}

// CUDA's operators refuse a tensor from another device. The exceptions are the indices of
// `tensor[indices]`, and the scalars that an element-wise operator takes from the host.
void check_device(const Tensor& tensor, const c10::Argument& argument, const OperatorHandle& op,
                  Rule rule) {
  if (!tensor.defined() || tensor.is_cuda()) return;
  const bool is_written = argument.alias_info() != nullptr && argument.alias_info()->isWrite();
  const bool is_index = *argument.type() == *c10::ListType::ofOptionalTensors();
  const bool is_scalar =
      tensor.dim() == 0 && !is_written &&
      (rule == Rule::takes_host_scalars || tensor.unsafeGetTensorImpl()->is_wrapped_number());
  TORCH_CHECK(tensor.is_cpu() && (is_index || is_scalar),
              "Expected all tensors to be on the same device, but got ", argument.name(), " on ",
              tensor.device(), ", and other tensors on cuda:0 (in ", op.schema().name(), ")");
}

// Only the CUDA kernels of softmax go between float16 and float32, as autocast has them do.
// Returns the type to give the result, if the CPU's kernel will not.
std::optional<at::ScalarType> widen_softmax(const std::string& name, IValue* arguments) {
  if ((name == "aten::_softmax" || name == "aten::_log_softmax") && arguments[2].toBool()) {
    arguments[0] = arguments[0].toTensor().to(at::kFloat);
    arguments[2] = false;
  } else if (name == "aten::_softmax_backward_data" || name == "aten::_log_softmax_backward_data") {
    return std::exchange(arguments[3], arguments[0].toTensor().scalar_type()).toScalarType();
  }
  return std::nullopt;
}

// One call of an operator, whose arguments are at the top of the stack.
class HostCall {
 public:
  HostCall(const OperatorHandle& op, Stack& stack)
      : op_(op), stack_(stack), first_(stack.size() - op.schema().arguments().size()) {}

  void run(Rule rule) {
    hand_over(rule);
    const std::optional<at::ScalarType> type = widen_softmax(op_.schema().name(), &stack_[first_]);
    try {
      op_.redispatchBoxed(kCpu, &stack_);
    } catch (const c10::Error& error) {
      // CUDA has more kernels for the half types than the CPU has.
      const std::string message = error.what_without_backtrace();
      if (message.find("not implemented for 'Half'") != std::string::npos ||
          message.find("not implemented for 'BFloat16'") != std::string::npos)
        decline(op_.schema().name() + " for half types");
      throw;
    }
    if (type) stack_[first_] = stack_[first_].toTensor().to(*type);
    take_back();
  }

 private:
  struct Output {
    Tensor own;
    Tensor view;
  };

  void hand_over(Rule rule) {
    for (std::size_t i = first_; i < stack_.size(); ++i) {
      const c10::Argument& argument = op_.schema().arguments()[i - first_];
      if (stack_[i].isDevice()) stack_[i] = c10::Device(c10::kCPU);
      change_tensors(stack_[i], [&](const Tensor& tensor) {
        check_device(tensor, argument, op_, rule);
        Tensor view = views_.of(tensor);
        if (argument.alias_info() != nullptr && argument.alias_info()->isWrite()) {
          outputs_.push_back({tensor, view});
        } else {
          note_access(tensor, false);
        }
        return view;
      });
    }
  }

  void take_back() {
    for (auto& [own, view] : outputs_) {
      if (!own.defined()) continue;
      if (own.sizes() == view.sizes()) {
        note_access(own, true);
      } else {
        const Tensor values = view.clone();
        resize(own, values.sizes(), std::nullopt);
        copy(own, values, /*non_blocking=*/true);
      }
    }
    for (std::size_t i = first_; i < stack_.size(); ++i) {
      // The host has waited for a number, as from item(), and for a size, as from nonzero().
      if (stack_[i].isScalar() || op_.hasTag(at::Tag::dynamic_output_shape))
        c10::cuda::getCurrentCUDAStream().synchronize();
      change_tensors(stack_[i], [&](const Tensor& result) {
        const auto is_result = [&](const Output& output) { return output.view.is_same(result); };
        const auto output = std::find_if(outputs_.begin(), outputs_.end(), is_result);
        return output == outputs_.end() ? on_device(result) : output->own;
      });
    }
  }

  const OperatorHandle& op_;
  Stack& stack_;
  std::size_t first_;
  HostViews views_;
  std::vector<Output> outputs_;
};

template <Rule kRule>
void run_on_host(const OperatorHandle& op, Stack* stack) {
  if (kRule == Rule::declined || !op.hasComputedKernelForDispatchKey(c10::DispatchKey::CPU))
    decline("a kernel for " + op.schema().name());
  HostCall(op, *stack).run(kRule);
}

// For operators that only work on a tensor's sizes and strides, which is the same on any device.
void run_in_place(const OperatorHandle& op, Stack* stack) { op.redispatchBoxed(kCpu, stack); }

// For the questions whether to use cuDNN or MIOpen.
void answer_no(const OperatorHandle& op, Stack* stack) {
  torch::jit::drop(*stack, op.schema().arguments().size());
  stack->emplace_back(false);
}

template <c10::KernelFunction::BoxedKernelFunction* kKernel>
torch::CppFunction boxed() {
  return torch::CppFunction::makeFromBoxedFunction<kKernel>();
}

torch::CppFunction kernel_for(const c10::FunctionSchema& schema, Rule rule) {
  const c10::AliasInfo* alias =
      schema.returns().empty() ? nullptr : schema.returns()[0].alias_info();
  if ((alias != nullptr && !alias->isWrite()) || schema.name() == "aten::set_" ||
      schema.name() == "aten::is_set_to")
    return boxed<run_in_place>();
  if (schema.name().starts_with("aten::_use_")) return boxed<answer_no>();
  switch (rule) {
    case Rule::same_device: return boxed<run_on_host<Rule::same_device>>();
    case Rule::takes_host_scalars: return boxed<run_on_host<Rule::takes_host_scalars>>();
    default: return boxed<run_on_host<Rule::declined>>();
  }
}

Tensor empty_strided(c10::IntArrayRef sizes, c10::IntArrayRef strides,
                     std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
                     std::optional<at::Device> device, std::optional<bool> /*is_pinned*/) {
  const c10::OptionalDeviceGuard guard(device);
  return new_tensor(sizes, strides, c10::dtype_or_default(type));
}

Tensor empty(c10::IntArrayRef sizes, std::optional<at::ScalarType> type,
             std::optional<at::Layout> layout, std::optional<at::Device> device,
             std::optional<bool> is_pinned, std::optional<at::MemoryFormat> format) {
  const at::TensorBase model = at::detail::empty_meta(sizes, c10::dtype_or_default(type), format);
  return empty_strided(sizes, model.strides(), type, layout, device, is_pinned);
}

// PyTorch warns that a kernel takes the place of another, which here is the purpose.
class Quiet final : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}

  c10::WarningUtils::WarningHandlerGuard guard_{this};
};

// Its kernels stay registered for as long as it lives.
torch::Library& cuda_kernels() {
  static auto* const library =
      new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::CUDA, __FILE__, __LINE__);
  return *library;
}

}  // namespace
}  // namespace ctc::emulated_device

// `name` is as in "add.Tensor". A name that this build of PyTorch lacks is passed over.
extern "C" void ctc_device_add_operator(const char* name, int rule) {
  using namespace ctc::emulated_device;
  const Quiet quiet;
  const std::string whole = name;
  const std::size_t point = whole.find('.');
  const auto op = c10::Dispatcher::singleton().findSchema(
      {"aten::" + whole.substr(0, point),
       point == std::string::npos ? "" : whole.substr(point + 1)});
  if (op) cuda_kernels().impl(name, kernel_for(op->schema(), static_cast<Rule>(rule)));
}

// Call this last, so that these take the place of the others.
extern "C" void ctc_device_add_own_operators() {
  using namespace ctc::emulated_device;
  const Quiet quiet;
  cuda_kernels()
      .impl("empty.memory_format", empty)
      .impl("empty_strided", empty_strided)
      .impl("copy_", copy)
      .impl("resize_", resize)
      .impl("record_stream", [](Tensor& /*tensor*/, c10::Stream /*stream*/) {});
}
