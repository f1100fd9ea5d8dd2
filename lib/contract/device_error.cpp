#include "contract/device_error.h"

#include <algorithm>
#include <cctype>
#include <sstream>
#include <utility>

#include "base/text.h"

namespace ctc {
namespace {

// Only letters are compared, so one phrase finds cudaErrorInvalidPc and CUDA_ERROR_INVALID_PC.
// An assertion comes first, since cuDNN reports a failed execution after one.
const std::vector<std::pair<DeviceErrorKind, std::vector<const char*>>> kDevicePhrases{
    {DeviceErrorKind::assertion, {"devicesideasserttriggered", "cudaerrorassert"}},
    {DeviceErrorKind::memory_fault,
     {"illegalmemoryaccess", "illegaladdress", "misalignedaddress", "illegalinstruction",
      "unspecifiedlaunchfailure", "cudaerrorlaunchfail", "hardwarestackerror",
      "invalidaddressspace", "globalsharedaddressspace", "cudaerrorinvalidpc",
      "invalidprogramcounter", "cudaerrorcontained", "invalidaccessofpeergpumemory",
      "tensormemoryleak", "tensormemorynotcompletelyfreed", "cudnnstatusexecutionfailed"}},
    {DeviceErrorKind::fatal,
     {"cudaerrorlaunchtimeout", "launchtimedout", "uncorrectable", "mpsclient",
      "cudaerrorexternaldevice", "externalentityoutsideofcuda"}},
    {DeviceErrorKind::shortage,
     {"cudaoutofmemory", "cudaerroroutofmemory", "cudaerrormemoryallocation",
      "cudnnstatusnotinitialized", "deviceallocationfailed"}}};

// The words of the first line, in lower case and between spaces. Later lines are a backtrace, or
// advice that PyTorch adds to any error. "CUDAFloatType" is three words.
std::string opening_words(std::string_view message) {
  const std::string line(message.substr(0, message.find('\n')));
  const auto is = [&](int (*kind)(int), std::size_t i) {
    return i < line.size() && kind(static_cast<unsigned char>(line[i])) != 0;
  };
  std::string words = " ";
  for (std::size_t i = 0; i <= line.size(); ++i) {
    const bool starts_word = is(std::isupper, i) && is(std::islower, i + 1);
    if ((starts_word || !is(std::isalpha, i)) && words.back() != ' ') words += ' ';
    if (is(std::isalpha, i)) words += line[i];
  }
  return lowercase(words);
}

}  // namespace

bool is_about_placement(std::string_view message, const Call& call) {
  const std::string words = opening_words(message);
  const auto has = [&](const std::string& phrase) {
    return words.find(' ' + phrase + ' ') != std::string::npos;
  };
  if (has("cuda error") || has("cudnn error")) return false;
  const auto is_a_place = [&](const std::string& name) {
    const auto follows = [&](const char* word) { return has(word + (' ' + name)); };
    const auto precedes = [&](const char* word) { return has(name + ' ' + word); };
    return has("k" + name) ||
           std::ranges::any_of(std::array{"on", "on the", "on a", "device", "is", "be", "got",
                                          "supports", "requires"},
                               follows) ||
           std::ranges::any_of(std::array{"tensor", "tensors", "backend", "device", "memory",
                                          "float", "double", "int", "long"},
                               precedes);
  };
  return std::ranges::any_of(
             std::array{"same device", "different device", "different devices", "device to be"},
             has) ||
         std::ranges::any_of(call.tensor_devices(), [&](const std::string& device) {
           const std::string type(device_type(device));
           return is_a_place(type) || (type == "cuda" && is_a_place("gpu"));
         });
}

std::optional<DeviceError> find_device_error(std::string_view message) {
  std::string letters;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < message.size(); ++i) {
    if (std::isalpha(static_cast<unsigned char>(message[i])) == 0) continue;
    letters += message[i];
    places.push_back(i);
  }
  letters = lowercase(letters);
  for (const auto& [kind, phrases] : kDevicePhrases) {
    for (const std::string_view phrase : phrases) {
      const std::size_t at = letters.find(phrase);
      if (at == std::string::npos) continue;
      return DeviceError{kind,
                         message.substr(0, places[at + phrase.size() - 1] + 1).substr(places[at])};
    }
  }
  return std::nullopt;
}

std::optional<DeviceErrorKind> device_error_in(std::string_view message) {
  const std::optional<DeviceError> error = find_device_error(message);
  return error ? std::optional(error->kind) : std::nullopt;
}

void note_device_error(Reply& reply) {
  const std::optional<DeviceErrorKind> kind = device_error_in(reply.message);
  if (!kind) return;
  reply.spoils_worker = true;
  if (kind == DeviceErrorKind::shortage) reply.ending = Ending::skipped;
  if (kind != DeviceErrorKind::memory_fault) return;
  std::istringstream lines(reply.message);
  std::string line;
  while (std::getline(lines, line) && device_error_in(line) != kind) {
  }
  reply.memory_faults.push_back("faulted on the device: " + shortened(line, 300));
}

}  // namespace ctc
