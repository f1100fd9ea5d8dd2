#pragma once

#include <string>
#include <string_view>

// The names that frameworks use, as case files spell them. What is not known comes back in lower
// case, to be refused by the caller.

namespace ctc {

// "float32" for "torch.float32" or "FP32", and "int64" for "long".
[[nodiscard]] std::string plain_type_name(std::string_view name);

// "cuda:0" for "CUDA:0" or "/device:GPU:0", and "cpu" for "cpu:0".
[[nodiscard]] std::string plain_device_name(std::string_view name);

}  // namespace ctc
