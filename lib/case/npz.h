#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_stream.h"

struct zip;

namespace ctc {

// NumPy's .npz format: a zip archive of .npy files. Functions throw InputError.
class Npz {
 public:
  [[nodiscard]] static bool starts(std::string_view bytes) { return bytes.starts_with("PK"); }
  // False for a pipe, since a look at its first bytes would use them up.
  [[nodiscard]] static bool is_at(const std::filesystem::path& file);

  [[nodiscard]] static Npz from_file(const std::filesystem::path& file);
  // `bytes` must outlive it.
  [[nodiscard]] static Npz from_bytes(std::string_view bytes);

  [[nodiscard]] const std::vector<std::string>& keys() const { return keys_; }

  // The .npy file of `keys()[index]`.
  [[nodiscard]] ByteStream open(std::size_t index) const;

 private:
  explicit Npz(zip* archive);

  std::shared_ptr<zip> archive_;
  std::vector<std::string> keys_;
};

}  // namespace ctc
