// A plugin that calls warp-ctc's GPU code, which is built beside it, unchanged.
//
//   ctc-conform fuzz -b "$(scripts/install-example warp-ctc-cuda)"

#include <ctc-conform/plugin.h>
#include <ctc.h>
#include <cuda_runtime.h>

#include <cstddef>
#include <vector>

namespace {

std::vector<int> on_host(const int* values, std::size_t count) {
  std::vector<int> copy(count + 1);  // It rejects a null pointer, even if there are no labels.
  cudaMemcpy(copy.data(), values, count * sizeof(int), cudaMemcpyDeviceToHost);
  return copy;
}

__global__ void scale_rows(float* gradient, const float* upstream, int batch, int classes) {
  for (int c = threadIdx.x; c < classes; c += blockDim.x)
    gradient[std::size_t{blockIdx.x} * classes + c] *= upstream[blockIdx.x % batch];
}

}  // namespace

int ctc_conform_loss_device_f32(int frames, int batch, int classes, int label_width, int blank,
                                const float* logits, const int* labels, const int* input_lengths,
                                const int* label_lengths, const float* grad_output, float* loss,
                                float* gradient, void* stream) {
  // It takes labels and lengths on the host, and gives the losses there.
  const std::vector<int> padded = on_host(labels, std::size_t(batch) * label_width);
  const std::vector<int> own_frames = on_host(input_lengths, batch);
  const std::vector<int> lengths = on_host(label_lengths, batch);
  std::vector<int> concatenated;
  for (std::ptrdiff_t n = 0; n < batch; ++n) {
    const auto label = padded.begin() + n * label_width;
    concatenated.insert(concatenated.end(), label, label + lengths[n]);
  }
  concatenated.push_back(0);

  ctcOptions options{};
  options.loc = CTC_GPU;
  options.stream = static_cast<cudaStream_t>(stream);
  options.blank_label = blank;
  std::size_t bytes = 0;
  if (get_workspace_size(lengths.data(), own_frames.data(), classes, batch, options, &bytes))
    return CTC_CONFORM_INVALID;
  void* workspace = nullptr;
  if (cudaMalloc(&workspace, bytes)) return CTC_CONFORM_UNSUPPORTED;

  const std::size_t rows = std::size_t(frames) * batch;
  cudaMemsetAsync(gradient, 0, rows * classes * sizeof(float), options.stream);  // It needs that.
  std::vector<float> losses(batch);
  const ctcStatus_t status =
      compute_ctc_loss(logits, gradient, concatenated.data(), lengths.data(), own_frames.data(),
                       classes, batch, losses.data(), workspace, options);
  cudaFree(workspace);
  if (status != CTC_STATUS_SUCCESS) return CTC_CONFORM_INVALID;
  // A plain cudaMemcpy would use the default stream, and may return before the losses arrive.
  cudaMemcpyAsync(loss, losses.data(), batch * sizeof(float), cudaMemcpyHostToDevice,
                  options.stream);
  if (rows > 0) scale_rows<<<rows, 32, 0, options.stream>>>(gradient, grad_output, batch, classes);
  return CTC_CONFORM_OK;
}

void ctc_conform_describe(ctc_conform_conventions* conventions) {
  conventions->version = "0.3.0";  // Of torch-baidu-ctc, whose archive it comes from.
  conventions->infeasible_loss = 0;
  conventions->limits.label_length = 639;
}
