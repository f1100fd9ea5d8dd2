#include "backends/cudnn/cudnn_library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "base/input_error.h"

namespace ctc {
namespace {

constexpr const char* kCudnnHelp = "install cuDNN 9, or set CTC_CONFORM_CUDNN to its libcudnn.so.9";

}  // namespace

std::string CudnnLibrary::usual_file() {
  if (const char* chosen = std::getenv("CTC_CONFORM_CUDNN")) return chosen;
  return dlopen("libcudnn.so.9", RTLD_NOW) != nullptr ? "libcudnn.so.9" : CTC_CUDNN_FILE;
}

CudnnLibrary::CudnnLibrary(const std::string& file) : library_(dlopen(file.c_str(), RTLD_NOW)) {
  if (library_ == nullptr)
    throw InputError("", std::string("cuDNN cannot be loaded: ") + dlerror(), kCudnnHelp);
  if (!version().starts_with("9.")) throw InputError(file, "it is not cuDNN 9", kCudnnHelp);
}

std::string CudnnLibrary::version() const {
  const std::size_t number = CTC_CUDNN(*this, cudnnGetVersion)();
  return std::to_string(number / 10000) + "." + std::to_string(number / 100 % 100) + "." +
         std::to_string(number % 100);
}

std::string CudnnLibrary::folder() const {
  Dl_info loaded{};
  dladdr(find("cudnnGetVersion"), &loaded);
  return std::filesystem::absolute(loaded.dli_fname).parent_path();
}

void* CudnnLibrary::find(const char* name) const {
  void* const function = dlsym(library_, name);
  if (function == nullptr)
    throw InputError("", std::string("the cuDNN library has no ") + name, kCudnnHelp);
  return function;
}

void CudnnLibrary::check(cudnnStatus_t status, const char* name) const {
  if (status != CUDNN_STATUS_SUCCESS)
    throw CudnnError(std::string(name) + " returned " +
                     CTC_CUDNN(*this, cudnnGetErrorString)(status));
}

}  // namespace ctc
