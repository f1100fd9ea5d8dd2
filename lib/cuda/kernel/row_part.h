#pragma once

#include "cuda/kernel/group.h"
#include "cuda/kernel/views.h"

namespace ctc::gpu {

// What one instruction can load or store.
template <class Stored>
struct alignas(16) Pack {
  static constexpr int kSize = 16 / sizeof(Stored);
  Stored elements[kSize];
};

// The input and the gradient. The packs are the same memory, and exist if every row is aligned.
template <class Stored>
struct Rows {
  const Stored* input;
  Stored* gradient;
  const Pack<Stored>* input_packs;
  Pack<Stored>* gradient_packs;
};

inline constexpr int kPacksInThread = 4;

// As much of a row as a group's registers hold, which is usually all of it. The sizes alone decide
// which thread has which class, so the bits of a sum do not depend on the arrays' addresses.
template <class Real, class Stored>
class RowPart {
 public:
  __device__ RowPart(const Batch& batch, const Rows<Stored>& rows, const Row& row,
                     const Group& group)
      : batch_(batch), rows_(rows), row_(row), group_(group) {}

  [[nodiscard]] __device__ int capacity() const { return kPacksInThread * kSize * group_.width; }

  // Takes the classes from `first` on, unless it has them. Scores are not read, and count as -inf.
  __device__ void load(Index first) {
    if (start_ == row_.start + first) return;
    start_ = row_.start + first;
    count_ = within(batch_.sizes.classes - first, capacity());
    const bool is_read = batch_.kind != Input::scores;
    if (is_read && rows_.input_packs != nullptr) {
      // A pack beyond the end repeats the last, so that no branch comes between the loads.
      const auto* input = rows_.input_packs + start_ / kSize;
      const int last = count_ / kSize - 1;
      CTC_UNROLL
      for (int i = 0, at = group_.lane; i < kPacksInThread; ++i, at += group_.width)
        packs_[i] = input[at < last ? at : last];
    } else {
      const auto absent = static_cast<Stored>(-static_cast<Real>(INFINITY));
      for_each_place(rows_.input, [&](Stored& element, bool is_in_row, const Stored* input) {
        element = is_read && is_in_row ? *input : absent;
      });
    }
  }

  // It may also visit -inf, beyond the row's end.
  template <class Visit>
  __device__ void for_each(Visit visit) {
    for_each_pack([&](const Pack<Stored>& pack, int /*i*/) {
      CTC_UNROLL
      for (const Stored& element : pack.elements) visit(static_cast<Real>(element));
    });
  }

  // This overwrites the values that it holds.
  template <class Function>
  __device__ void write_gradient(Function gradient_of) {
    for_each_pack([&](Pack<Stored>& pack, int i) {
      CTC_UNROLL
      for (Stored& element : pack.elements)
        element = static_cast<Stored>(gradient_of(static_cast<Real>(element)));
      if (rows_.gradient_packs != nullptr)
        (rows_.gradient_packs + (start_ / kSize + group_.lane))[i * group_.width] = pack;
    });
    if (rows_.gradient_packs != nullptr) return;
    for_each_place(rows_.gradient, [&](Stored element, bool is_in_row, Stored* gradient) {
      if (is_in_row) *gradient = element;
    });
  }

 private:
  static constexpr int kSize = Pack<Stored>::kSize;

  // Where packs do not divide a row, adjacent threads have adjacent classes.
  [[nodiscard]] __device__ bool has_whole_packs() const {
    return batch_.sizes.classes % kSize == 0;
  }
  [[nodiscard]] __device__ int own_start() const {
    return group_.lane * (has_whole_packs() ? kSize : 1);
  }

  // Those that start within the row.
  template <class Visit>
  __device__ void for_each_pack(Visit visit) {
    CTC_UNROLL
    for (int i = 0; i < kPacksInThread; ++i)
      if (i * kSize * group_.width < count_ - own_start()) visit(packs_[i], i);
  }

  // Visits each element with its place in `array`. One running offset needs the fewest registers.
  template <class Array, class Visit>
  __device__ void for_each_place(Array array, Visit visit) {
    const int in_pack = has_whole_packs() ? 1 : group_.width;
    const int to_next_pack = kSize * group_.width - (kSize - 1) * in_pack;
    int left = count_ - own_start();
    array += start_ + own_start();
    CTC_UNROLL
    for (int i = 0; i < kPacksInThread * kSize; ++i) {
      visit(packs_[i / kSize].elements[i % kSize], left > 0, array);
      const int step = i % kSize == kSize - 1 ? to_next_pack : in_pack;
      left -= step;
      array += step;
    }
  }

  const Batch& batch_;
  const Rows<Stored>& rows_;
  const Row& row_;
  const Group& group_;
  Index start_ = -1;
  int count_ = 0;
  Pack<Stored> packs_[kPacksInThread]{};
};

}  // namespace ctc::gpu
