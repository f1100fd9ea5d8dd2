// Any bytes are a case or an InputError, and a case that is written reads back the same.

#include <nlohmann/json.hpp>

#include <cstdint>
#include <cstdlib>

#include "base/input_error.h"
#include "case/case_reader.h"
#include "case/case_writer.h"
#include "case/validity.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // Beside the samples, so that the names of their arrays lead somewhere.
  constexpr const char* kFile = CTC_SOURCE_DIR "/lib/case/samples/fuzzed.json";
  ctc::Case read;
  try {
    read = ctc::parse_case({reinterpret_cast<const char*>(data), size}, kFile);
  } catch (const ctc::InputError&) {
    return 0;
  }
  static_cast<void>(ctc::find_violations(read));
  const std::string written = ctc::compact_json(ctc::case_json(read));
  try {
    if (ctc::compact_json(ctc::case_json(ctc::parse_case(written, kFile))) != written) std::abort();
  } catch (const ctc::InputError& error) {
    // A recipe that is written out may be too large.
    if (std::string_view(error.what()).find("limit") == std::string_view::npos) throw;
  }
  return 0;
}
