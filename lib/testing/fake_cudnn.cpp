// A fake of cuDNN's CTC interface on the emulated device. It refuses each breach of the
// contract that the real one might crash on, and does no more than that contract promises.

#include <cudnn.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <string_view>
#include <vector>

#include "cuda/ctc_loss.h"
#include "cuda/emulator/memory.h"

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

struct cudnnTensorStruct {
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  std::array<int, 3> dims{};
  std::array<int, 3> strides{};

  bool operator==(const cudnnTensorStruct&) const = default;
};

struct cudnnCTCLossStruct {
  cudnnLossNormalizationMode_t normalisation = CUDNN_LOSS_NORMALIZATION_NONE;
  cudnnCTCGradMode_t infeasible_gradient = CUDNN_CTC_ZERO_OOB_GRADIENTS;
  int max_label_length = 0;
};

namespace {

namespace gpu = ctc::gpu;

void demand(bool condition, cudnnStatus_t otherwise = CUDNN_STATUS_BAD_PARAM) {
  if (!condition) throw otherwise;
}

// FAKE_CUDNN_FAILS may be "create" or "loss".
bool is_told_to_fail(std::string_view step) {
  const char* chosen = std::getenv("FAKE_CUDNN_FAILS");
  return chosen != nullptr && chosen == step;
}

template <class Work>
cudnnStatus_t status_of(Work work) {
  try {
    work();
    return CUDNN_STATUS_SUCCESS;
  } catch (cudnnStatus_t status) {
    return status;
  }
}

template <class Value>
Value* on_device(const void* address, std::size_t count) {
  demand(gpu::emulator::is_within_a_buffer(address, count * sizeof(Value)));
  return static_cast<Value*>(const_cast<void*>(address));
}

std::vector<int> read_integers(const int* address, std::size_t count, bool from_host) {
  demand(!from_host || !gpu::emulator::space.has(address));
  const int* const first = from_host ? address : on_device<int>(address, count);
  return {first, first + count};
}

struct Labels {
  std::vector<int> input_lengths;
  std::vector<int> label_lengths;
  std::vector<int> ids;
};

struct Request {
  cudnnHandle_t handle;
  cudnnCTCLossAlgo_t algorithm;
  cudnnCTCLossDescriptor_t loss;
  cudnnTensorDescriptor_t input;
  cudnnTensorDescriptor_t gradient;
  bool legacy;

  // Each choice changes it, so that a size asked for another call does not do.
  [[nodiscard]] std::size_t workspace_bytes() const {
    demand(handle != nullptr && handle->stream != nullptr &&
           (gradient == nullptr || *gradient == *input));
    const auto [frames, batch, classes] = input->dims;
    demand(input->type == CUDNN_DATA_FLOAT &&
               loss->normalisation == CUDNN_LOSS_NORMALIZATION_SOFTMAX &&
               input->strides == std::array{batch * classes, classes, 1} &&
               loss->max_label_length < 256,
           CUDNN_STATUS_NOT_SUPPORTED);
    return frames * batch + (legacy ? 1 : 0) + (gradient == nullptr ? 0 : 2) + 4 * algorithm;
  }

  [[nodiscard]] Labels read(const int* ids, const int* label_lengths,
                            const int* input_lengths) const {
    Labels labels{read_integers(input_lengths, input->dims[1], legacy),
                  read_integers(label_lengths, input->dims[1], legacy)};
    for (const int frames : labels.input_lengths) demand(frames >= 0 && frames <= input->dims[0]);
    for (const int length : labels.label_lengths)
      demand(length >= 0 && length <= loss->max_label_length);
    labels.ids = read_integers(
        ids, std::reduce(labels.label_lengths.begin(), labels.label_lengths.end()), legacy);
    return labels;
  }

  void run(const void* logits, const Labels& labels, void* costs, void* gradients,
           const void* workspace, std::size_t bytes) const {
    demand(bytes == workspace_bytes() && gradient != nullptr);
    demand(!is_told_to_fail("loss"), CUDNN_STATUS_EXECUTION_FAILED);
    std::memset(on_device<char>(workspace, bytes), 1, bytes);
    const auto [frames, batch, classes] = input->dims;
    const std::size_t size = static_cast<std::size_t>(frames) * batch * classes;
    on_device<float>(logits, size);
    float* const cost = on_device<float>(costs, batch);
    float* const output = gradients == nullptr ? nullptr : on_device<float>(gradients, size);

    std::vector<gpu::DeviceMemory> memory;
    const auto fresh = [&](std::size_t count) {
      return memory.emplace_back(gpu::allocate(count)).get();
    };
    const auto copied = [&](const std::vector<int>& values) {
      gpu::upload(std::as_bytes(std::span(values)), fresh(values.size() * sizeof(int)),
                  handle->stream);
      return gpu::Integers{memory.back().get()};
    };
    gpu::CtcCall call{.sizes = {frames, batch, classes, loss->max_label_length},
                      .input = logits,
                      .labels = copied(labels.ids),
                      .label_count = std::ssize(labels.ids),
                      .input_lengths = copied(labels.input_lengths),
                      .label_lengths = copied(labels.label_lengths),
                      .loss = costs,
                      .gradient = fresh(size * sizeof(float)),
                      .status = reinterpret_cast<unsigned*>(fresh(sizeof(unsigned)))};
    call.workspace_bytes = gpu::ctc_workspace_bytes(call.sizes, call.element, true);
    call.workspace = fresh(call.workspace_bytes);
    gpu::enqueue_ctc_loss(call, handle->stream);

    const float* const computed = on_device<float>(call.gradient, size);
    auto id = labels.ids.begin();
    for (int n = 0; n < batch; ++n) {
      int needed = labels.label_lengths[n];
      for (int place = 0; place < labels.label_lengths[n]; ++place, ++id)
        needed += place > 0 && *id == id[-1] ? 1 : 0;
      const bool infeasible = needed > labels.input_lengths[n];
      if (infeasible) cost[n] = 0;
      if (output == nullptr ||
          (infeasible && loss->infeasible_gradient == CUDNN_CTC_SKIP_OOB_GRADIENTS))
        continue;
      for (int t = 0; t < labels.input_lengths[n]; ++t)
        std::copy_n(computed + (t * batch + n) * classes, classes,
                    output + (t * batch + n) * classes);
    }
  }
};

template <class Object>
cudnnStatus_t create(Object** object) {
  *object = new Object;
  return CUDNN_STATUS_SUCCESS;
}

template <class Object>
cudnnStatus_t destroy(Object* object) {
  delete object;
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
size_t cudnnGetVersion() { return 90000; }

const char* cudnnGetErrorString(cudnnStatus_t status) {
  switch (status) {
    case CUDNN_STATUS_BAD_PARAM: return "CUDNN_STATUS_BAD_PARAM";
    case CUDNN_STATUS_INTERNAL_ERROR: return "CUDNN_STATUS_INTERNAL_ERROR";
    case CUDNN_STATUS_EXECUTION_FAILED: return "CUDNN_STATUS_EXECUTION_FAILED";
    default: return "CUDNN_STATUS_NOT_SUPPORTED";
  }
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  return is_told_to_fail("create") ? CUDNN_STATUS_INTERNAL_ERROR : create(handle);
}
cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) { return destroy(handle); }
cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* tensor) {
  return create(tensor);
}
cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensor) {
  return destroy(tensor);
}
cudnnStatus_t cudnnCreateCTCLossDescriptor(cudnnCTCLossDescriptor_t* loss) { return create(loss); }
cudnnStatus_t cudnnDestroyCTCLossDescriptor(cudnnCTCLossDescriptor_t loss) { return destroy(loss); }

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t tensor, cudnnDataType_t type,
                                         int axes, const int* dims, const int* strides) {
  return status_of([&] {
    demand(axes == 3 && std::min({dims[0], dims[1], dims[2]}) > 0);
    *tensor = {type, {dims[0], dims[1], dims[2]}, {strides[0], strides[1], strides[2]}};
  });
}

cudnnStatus_t cudnnSetCTCLossDescriptor_v9(cudnnCTCLossDescriptor_t loss, cudnnDataType_t /*type*/,
                                           cudnnLossNormalizationMode_t normalisation,
                                           cudnnCTCGradMode_t infeasible_gradient,
                                           int max_label_length) {
  *loss = {normalisation, infeasible_gradient, max_label_length};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetCTCLossWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t input,
                                           cudnnTensorDescriptor_t gradient, const int* labels,
                                           const int* label_lengths, const int* input_lengths,
                                           cudnnCTCLossAlgo_t algorithm,
                                           cudnnCTCLossDescriptor_t loss, size_t* bytes) {
  return status_of([&] {
    const Request request{handle, algorithm, loss, input, gradient, true};
    static_cast<void>(request.read(labels, label_lengths, input_lengths));
    *bytes = request.workspace_bytes();
  });
}

cudnnStatus_t cudnnGetCTCLossWorkspaceSize_v8(cudnnHandle_t handle, cudnnCTCLossAlgo_t algorithm,
                                              cudnnCTCLossDescriptor_t loss,
                                              cudnnTensorDescriptor_t input,
                                              cudnnTensorDescriptor_t gradient, size_t* bytes) {
  return status_of(
      [&] { *bytes = Request{handle, algorithm, loss, input, gradient, false}.workspace_bytes(); });
}

cudnnStatus_t cudnnCTCLoss(cudnnHandle_t handle, cudnnTensorDescriptor_t input, const void* logits,
                           const int* labels, const int* label_lengths, const int* input_lengths,
                           void* costs, cudnnTensorDescriptor_t gradient, void* gradients,
                           cudnnCTCLossAlgo_t algorithm, cudnnCTCLossDescriptor_t loss,
                           void* workspace, size_t bytes) {
  return status_of([&] {
    const Request request{handle, algorithm, loss, input, gradient, true};
    request.run(logits, request.read(labels, label_lengths, input_lengths), costs, gradients,
                workspace, bytes);
  });
}

cudnnStatus_t cudnnCTCLoss_v8(cudnnHandle_t handle, cudnnCTCLossAlgo_t algorithm,
                              cudnnCTCLossDescriptor_t loss, cudnnTensorDescriptor_t input,
                              const void* logits, const int* labels, const int* label_lengths,
                              const int* input_lengths, void* costs,
                              cudnnTensorDescriptor_t gradient, void* gradients, size_t bytes,
                              void* workspace) {
  return status_of([&] {
    const Request request{handle, algorithm, loss, input, gradient, false};
    request.run(logits, request.read(labels, label_lengths, input_lengths), costs, gradients,
                workspace, bytes);
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
