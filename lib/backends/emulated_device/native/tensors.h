#pragma once

#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/DeviceGuard.h>

#include <map>

#include "device.h"

// Making, copying and resizing the device's tensors.

namespace ctc::emulated_device {

using at::Tensor;

// "an int64 tensor of shape [3]", in the words of Python.
inline void name_storage(const Tensor& tensor) {
  if (tensor.storage().nbytes() == 0) return;
  const std::string type(c10::getDtypeNames(tensor.scalar_type()).first);
  std::string name = (type.starts_with('i') ? "an " : "a ") + type + " tensor of shape [";
  for (const std::int64_t size : tensor.sizes())
    name += (name.ends_with('[') ? "" : ", ") + std::to_string(size);
  ctc_bridge_name(tensor.storage().data(), (name + "]").c_str());
}

inline Tensor new_tensor(c10::IntArrayRef sizes, c10::IntArrayRef strides, at::ScalarType type) {
  Tensor tensor = at::detail::empty_strided_generic(
      sizes, strides, &device_allocator(), c10::DispatchKeySet(c10::DispatchKey::CUDA), type);
  name_storage(tensor);
  return tensor;
}

// The tensors of one operator as PyTorch's CPU kernels need them, in the same memory. Those kernels
// are not instrumented, and so may touch it. If one enlarges a tensor, it gets new memory on the
// host.
class HostViews {
 public:
  Tensor of(const Tensor& tensor) {
    if (!tensor.defined() || !tensor.is_cuda()) return tensor;
    Tensor view = at::detail::make_tensor<c10::TensorImpl>(
        alias_of(tensor.storage()), c10::DispatchKeySet(c10::DispatchKey::CPU), tensor.dtype());
    view.unsafeGetTensorImpl()->set_sizes_and_strides(tensor.sizes(), tensor.strides(),
                                                      tensor.storage_offset());
    view._set_conj(tensor.is_conj());
    view._set_neg(tensor.is_neg());
    return view;
  }

 private:
  // Views of one storage share an alias, so that PyTorch still refuses an output that overlaps an
  // input.
  c10::Storage alias_of(const c10::Storage& own) {
    c10::Storage& alias = aliases_[own.unsafeGetStorageImpl()];
    if (!alias) {
      alias = c10::Storage(c10::Storage::use_byte_size_t(), own.nbytes(),
                           c10::DataPtr(own.mutable_data(), c10::Device(c10::kCPU)),
                           c10::GetCPUAllocator(), /*resizable=*/true);
    }
    return alias;
  }

  std::map<const c10::StorageImpl*, c10::Storage> aliases_;
};

// Calls `use` with the start and the bytes of each run of adjacent elements, from `axis` on.
template <class Use>
void for_each_run(const Tensor& tensor, const char* start, std::int64_t axis, const Use& use) {
  const auto bytes = static_cast<std::int64_t>(tensor.itemsize());
  if (axis == tensor.dim()) return use(start, bytes);
  const std::int64_t stride = tensor.stride(axis);
  if (axis + 1 == tensor.dim() && stride == 1) return use(start, tensor.size(axis) * bytes);
  for (std::int64_t i = 0; i < (stride == 0 ? 1 : tensor.size(axis)); ++i)
    for_each_run(tensor, start + i * stride * bytes, axis + 1, use);
}

// Tells the emulator that an operator on the current stream has used the tensor's elements.
inline void note_access(const Tensor& tensor, bool writes) {
  if (!tensor.defined() || tensor.numel() == 0) return;
  if (!tensor.is_cuda() && !ctc_bridge_is_pinned(tensor.const_data_ptr())) return;
  cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
  const auto note = [&](const void* start, std::size_t bytes) {
    ctc_bridge_note_access(stream, start, bytes, writes);
  };
  if (tensor.is_non_overlapping_and_dense()) return note(tensor.const_data_ptr(), tensor.nbytes());
  // The emulator remembers each run. That costs too much for a large slice, and a small case shows
  // the same race.
  constexpr std::int64_t kMostElementsInRuns = 4096;
  const auto* start = static_cast<const char*>(tensor.const_data_ptr());
  if (tensor.numel() <= kMostElementsInRuns) return for_each_run(tensor, start, 0, note);
  if (writes) for_each_run(tensor, start, 0, ctc_bridge_mark_written);
}

inline Tensor& copy(Tensor& to, const Tensor& from, bool non_blocking) {
  note_access(from, false);
  HostViews views;
  views.of(to).copy_(views.of(from));
  note_access(to, true);
  if (to.is_cuda() != from.is_cuda() && !non_blocking)
    c10::cuda::getCurrentCUDAStream().synchronize();
  return to;
}

inline const Tensor& resize(const Tensor& tensor, c10::IntArrayRef sizes,
                            std::optional<at::MemoryFormat> format) {
  c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  if (tensor.sizes() != sizes) impl.set_sizes_contiguous(sizes);
  if (format) impl.empty_tensor_restride(*format);
  const std::size_t bytes = at::detail::computeStorageNbytes(
      sizes, tensor.strides(), tensor.itemsize(), tensor.storage_offset());
  const c10::Storage& storage = tensor.storage();
  if (bytes <= storage.nbytes()) return tensor;
  c10::DataPtr larger = device_allocator().allocate(bytes);
  if (storage.nbytes() > 0)
    device_allocator().copy_data(larger.get(), storage.data(), storage.nbytes());
  storage.set_data_ptr_noswap(std::move(larger));
  storage.set_nbytes(bytes);
  name_storage(tensor);
  return tensor;
}

// A CPU kernel's result, as the CUDA kernel would have left it.
inline Tensor on_device(const Tensor& result) {
  if (!result.defined()) return result;
  const Tensor dense = result.is_non_overlapping_and_dense() ? result : result.contiguous();
  Tensor tensor = new_tensor(dense.sizes(), dense.strides(), dense.scalar_type());
  return copy(tensor, dense, /*non_blocking=*/true);
}

}  // namespace ctc::emulated_device
