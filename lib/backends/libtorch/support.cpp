#include "backends/libtorch/support.h"

namespace ctc {

Conventions libtorch_conventions() {
  Conventions conventions{.offered = {{"dtype", {"float64", "float16", "bfloat16"}},
                                      {"label_dtype", {"int32"}},
                                      {"length_dtype", {"int32"}},
                                      {"label_form", {"concatenated"}},
                                      {"length_form", {"list"}},
                                      {"strides", {"permuted", "sliced"}},
                                      {"api", {"module"}},
                                      {"unbatched", {true}},
                                      {"autocast", {true}},
                                      {"deterministic", {true}},
                                      {"cudnn", {false}},
                                      {"requires_grad", {false}}},
                          .normalises = false,
                          .repeatable_paths = {"native-cpu"},
                          .limits = {"float16 and bfloat16 need autocast",
                                     "the input needs at least one frame and one sample",
                                     "no sparse labels, compile or graph_capture"}};
  for (std::size_t i = 0; i < kDtypes.size(); ++i) {
    // Autocast widens the input of ctc_loss. On the CPU it leaves log_softmax in half.
    const Dtype input = kDtypes[i];
    const Dtype wide = is_half(input) ? Dtype::float32 : input;
    conventions.precisions[i] = {
        .arithmetic = wide, .softmax = input, .loss = wide, .gradient = input};
  }
  return conventions;
}

std::optional<std::string> why_libtorch_lacks(const Call& call) {
  const bool on_meta = device_type(call.device) == "meta";
  if (call.label_form == LabelForm::sparse) return "it takes no sparse labels";
  if (call.compile) return "torch.compile exists only in Python";
  if (call.graph_capture) return "this adapter does not capture graphs";
  if (call.api == Api::module && call.length_form == LengthForm::list) {
    return "the C++ module takes lengths only as tensors";
  }
  if (call.autocast && on_meta) return "meta has no autocast";
  if (is_half(call.dtype) && !call.autocast) return "it takes half types only under autocast";
  if (on_meta && call.length_form == LengthForm::tensor && !call.mixes_devices()) {
    return "it needs the values of the lengths, which meta tensors lack";
  }
  return std::nullopt;
}

}  // namespace ctc
