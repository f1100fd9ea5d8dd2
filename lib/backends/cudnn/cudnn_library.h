#pragma once

#include <cudnn.h>

#include <stdexcept>
#include <string>

namespace ctc {

class CudnnError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

// cuDNN, loaded at run time, so that a worker can say that it is missing and any 9.x can be tried.
class CudnnLibrary {
 public:
  // CTC_CONFORM_CUDNN, or else the system's, or else the one that the build found.
  [[nodiscard]] static std::string usual_file();

  // Throws InputError.
  explicit CudnnLibrary(const std::string& file = usual_file());

  [[nodiscard]] std::string version() const;
  [[nodiscard]] std::string folder() const;  // Where the loader found it.

  // For CTC_CUDNN and CTC_CUDNN_CALL.
  [[nodiscard]] void* find(const char* name) const;
  void check(cudnnStatus_t status, const char* name) const;

 private:
  void* library_;  // Never closed: the process ends first.
};

// The library's function of that name, with the type that cudnn.h gives it.
#define CTC_CUDNN(library, name) reinterpret_cast<decltype(&(name))>((library).find(#name))

// Calls it, and throws CudnnError unless it succeeds.
#define CTC_CUDNN_CALL(library, name, ...) \
  (library).check(CTC_CUDNN(library, name)(__VA_ARGS__), #name)

}  // namespace ctc
