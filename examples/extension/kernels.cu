// CTC loss as a PyTorch extension, written to be read. One block walks each sample's lattice, whose
// states are the labels with a blank before, between and after them.

#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>

#include <tuple>

namespace {

constexpr int kThreads = 32;

template <class T, int kAxes>
using Array = at::PackedTensorAccessor64<T, kAxes>;

template <class Real>
struct Batch {
  Array<Real, 3> log_probs;  // Frame, sample, class.
  Array<int64_t, 2> labels;
  Array<int64_t, 1> input_lengths;
  Array<int64_t, 1> label_lengths;
  int64_t blank;

  __device__ int64_t class_of(int n, int state) const {
    return state % 2 == 0 ? blank : labels[n][state / 2];
  }

  // A path may skip the blank before this state, unless that blank parts two equal labels.
  __device__ bool may_skip_to(int n, int state) const {
    return state >= 2 && class_of(n, state) != class_of(n, state - 2);
  }
};

__device__ double log_add(double a, double b) {
  if (a == -INFINITY) return b;
  if (b == -INFINITY) return a;
  return fmax(a, b) + log1p(exp(-fabs(a - b)));
}

// alpha[n][t][s] is the log of the weight of the paths that are in state s after t frames.
template <class Real>
__global__ void walk_forward(Batch<Real> batch, Array<double, 3> alpha, Array<double, 1> losses) {
  const int n = blockIdx.x;
  const int frames = batch.input_lengths[n];
  const int states = 2 * batch.label_lengths[n] + 1;
  for (int s = threadIdx.x; s < states; s += blockDim.x) alpha[n][0][s] = s == 0 ? 0 : -INFINITY;
  for (int t = 0; t < frames; ++t) {
    __syncthreads();  // Each state reads its neighbours in the row before.
    for (int s = threadIdx.x; s < states; s += blockDim.x) {
      double sum = alpha[n][t][s];
      if (s >= 1) sum = log_add(sum, alpha[n][t][s - 1]);
      if (batch.may_skip_to(n, s)) sum = log_add(sum, alpha[n][t][s - 2]);
      alpha[n][t + 1][s] = sum + batch.log_probs[t][n][batch.class_of(n, s)];
    }
  }
  __syncthreads();
  if (threadIdx.x > 0) return;
  const double ends_in_label = states > 1 ? alpha[n][frames][states - 2] : -INFINITY;
  losses[n] = -log_add(alpha[n][frames][states - 1], ends_in_label);
}

// The derivative by a log-prob is minus the share of the paths that take that class in that frame.
// beta has two rows for each sample, which take turns.
template <class Real>
__global__ void walk_back(Batch<Real> batch, Array<double, 3> alpha, Array<double, 1> losses,
                          Array<double, 3> beta, Array<double, 3> derivative) {
  const int n = blockIdx.x;
  const int frames = batch.input_lengths[n];
  const int states = 2 * batch.label_lengths[n] + 1;
  if (losses[n] == INFINITY) return;
  for (int t = frames - 1; t >= 0; --t) {
    const auto later = beta[n][(t + 1) % 2];
    for (int s = threadIdx.x; s < states; s += blockDim.x) {
      double rest = s >= states - 2 ? 0 : -INFINITY;
      if (t + 1 < frames) {
        rest = later[s];
        if (s + 1 < states) rest = log_add(rest, later[s + 1]);
        if (s + 2 < states && batch.may_skip_to(n, s + 2)) rest = log_add(rest, later[s + 2]);
      }
      const int64_t c = batch.class_of(n, s);
      atomicAdd(&derivative[t][n][c], -exp(fmin(0.0, alpha[n][t + 1][s] + rest + losses[n])));
      beta[n][t % 2][s] = rest + batch.log_probs[t][n][c];
    }
    __syncthreads();
  }
}

template <class Real>
Batch<Real> batch_of(const at::Tensor& log_probs, const at::Tensor& labels,
                     const at::Tensor& input_lengths, const at::Tensor& label_lengths,
                     int64_t blank) {
  for (const at::Tensor& tensor : {log_probs, labels, input_lengths, label_lengths})
    TORCH_CHECK(tensor.is_cuda(), "each argument must be a CUDA tensor");
  return {log_probs.packed_accessor64<Real, 3>(), labels.packed_accessor64<int64_t, 2>(),
          input_lengths.packed_accessor64<int64_t, 1>(),
          label_lengths.packed_accessor64<int64_t, 1>(), blank};
}

}  // namespace

// Returns each sample's loss, and alpha.
std::tuple<at::Tensor, at::Tensor> forward(const at::Tensor& log_probs, const at::Tensor& labels,
                                           const at::Tensor& input_lengths,
                                           const at::Tensor& label_lengths, int64_t blank) {
  const c10::cuda::CUDAGuard guard(log_probs.device());
  const int64_t samples = log_probs.size(1);
  const at::Tensor losses = log_probs.new_empty({samples}, at::kDouble);
  const at::Tensor alpha =
      losses.new_empty({samples, log_probs.size(0) + 1, 2 * labels.size(1) + 1});
  if (samples == 0) return {losses, alpha};
  AT_DISPATCH_FLOATING_TYPES(log_probs.scalar_type(), "ctc_forward", [&] {
    walk_forward<<<samples, kThreads, 0, at::cuda::getCurrentCUDAStream()>>>(
        batch_of<scalar_t>(log_probs, labels, input_lengths, label_lengths, blank),
        alpha.packed_accessor64<double, 3>(), losses.packed_accessor64<double, 1>());
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return {losses, alpha};
}

// Returns the derivative of each sample's loss by its log-probs.
at::Tensor backward(const at::Tensor& log_probs, const at::Tensor& labels,
                    const at::Tensor& input_lengths, const at::Tensor& label_lengths, int64_t blank,
                    const at::Tensor& losses, const at::Tensor& alpha) {
  const c10::cuda::CUDAGuard guard(log_probs.device());
  const int64_t samples = log_probs.size(1);
  const at::Tensor beta = alpha.new_empty({samples, 2, alpha.size(2)});
  const at::Tensor derivative = alpha.new_zeros(log_probs.sizes());
  if (samples == 0) return derivative;
  AT_DISPATCH_FLOATING_TYPES(log_probs.scalar_type(), "ctc_backward", [&] {
    walk_back<<<samples, kThreads, 0, at::cuda::getCurrentCUDAStream()>>>(
        batch_of<scalar_t>(log_probs, labels, input_lengths, label_lengths, blank),
        alpha.packed_accessor64<double, 3>(), losses.packed_accessor64<double, 1>(),
        beta.packed_accessor64<double, 3>(), derivative.packed_accessor64<double, 3>());
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return derivative;
}
