#include "contract/device_error.h"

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

}  // namespace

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
