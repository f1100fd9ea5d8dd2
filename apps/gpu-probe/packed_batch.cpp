#include "packed_batch.h"

namespace ctc {
namespace {

template <class Type, class Value>
std::vector<std::byte> packed(Type type, const std::vector<Value>& values) {
  std::vector<std::byte> bytes(values.size() * size_of(type));
  encode(type, values, bytes);
  return bytes;
}

}  // namespace

PackedBatch::PackedBatch(const Problem& problem, Dtype dtype)
    : input(packed(dtype, problem.input)),
      input_lengths(packed(IntType::int32, problem.input_lengths)),
      loss(packed(is_half(dtype) ? Dtype::float32 : dtype,
                  std::vector(problem.shape.batch, kUnwritten))),
      gradient(packed(dtype, std::vector(problem.shape.size(), kUnwritten))) {
  Label ids;
  std::vector<std::int64_t> lengths;
  for (const Label& label : problem.labels) {
    ids.insert(ids.end(), label.begin(), label.end());
    lengths.push_back(std::ssize(label));
  }
  labels = packed(IntType::int32, ids);
  labels.reserve(sizeof(int));  // So that even no labels have an address.
  label_lengths = packed(IntType::int32, lengths);
}

}  // namespace ctc
