// A plugin that calls warp-ctc on the CPU. It hands over the very buffers that it is given, so the
// guard zones round them watch warp-ctc's own writes.
//
//   ctc-conform fuzz -b "$(scripts/install-example warp-ctc)"

#include <ctc-conform/plugin.h>
#include <ctc.h>

#include <algorithm>
#include <cstddef>
#include <vector>

int ctc_conform_loss_f32(int frames, int batch, int classes, int label_width, int blank,
                         const float* logits, const int* labels, const int* input_lengths,
                         const int* label_lengths, const float* grad_output, float* loss,
                         float* gradient) {
  std::vector<int> concatenated;
  for (std::ptrdiff_t n = 0; n < batch; ++n) {
    const int* label = labels + n * label_width;
    concatenated.insert(concatenated.end(), label, label + label_lengths[n]);
  }
  concatenated.push_back(0);  // It rejects a null pointer, even if there are no labels.

  ctcOptions options{};
  options.loc = CTC_CPU;
  options.num_threads = 1;
  options.blank_label = blank;
  std::size_t bytes = 0;
  if (get_workspace_size(label_lengths, input_lengths, classes, batch, options, &bytes) !=
      CTC_STATUS_SUCCESS)
    return CTC_CONFORM_INVALID;
  std::vector<char> workspace(bytes);

  const std::ptrdiff_t size = std::ptrdiff_t{frames} * batch * classes;
  std::fill_n(gradient, size, 0.0F);  // It leaves that to its caller.
  if (compute_ctc_loss(logits, gradient, concatenated.data(), label_lengths, input_lengths, classes,
                       batch, loss, workspace.data(), options) != CTC_STATUS_SUCCESS)
    return CTC_CONFORM_INVALID;
  for (std::ptrdiff_t i = 0; i < size; ++i) gradient[i] *= grad_output[i / classes % batch];
  return CTC_CONFORM_OK;
}

void ctc_conform_describe(ctc_conform_conventions* conventions) {
  conventions->version = "0.3.0";  // Of torch-baidu-ctc, whose archive it comes from.
  conventions->infeasible_loss = 0;
  conventions->trusts_caller = 1;
  conventions->repeatable = 1;
}
