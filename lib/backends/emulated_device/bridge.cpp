#include "ctc_emulated_device/bridge.h"

#include <nlohmann/json.hpp>

#include <utility>

#include "cuda/emulator/faults.h"
#include "cuda/emulator/memory.h"

namespace emulator = ctc::gpu::emulator;

namespace {

std::string declined;

}  // namespace

void* ctc_bridge_reserve(std::size_t bytes, bool is_pinned) {
  try {
    return emulator::reserve(bytes, is_pinned ? emulator::kManaged : 0, "a tensor's storage");
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void ctc_bridge_release(void* start) { emulator::release(start); }

bool ctc_bridge_is_pinned(const void* address) {
  const emulator::Buffer* buffer = emulator::nearest_buffer(address);
  return buffer != nullptr && buffer->kind == emulator::kManaged;
}

void ctc_bridge_name(const void* start, const char* name) {
  emulator::nearest_buffer(start)->name = name;
}

void ctc_bridge_note_access(CUstream_st* /*stream*/, const void* start, std::size_t bytes,
                            bool writes) {
  if (writes && emulator::space.has(start)) emulator::mark_written(start, bytes);
}

void ctc_bridge_decline(const char* reason) {
  if (declined.empty()) declined = reason;
}

const char* ctc_bridge_take_findings() {
  nlohmann::json findings{{"faults", nlohmann::json::array()}, {"has_halted", false}};
  try {
    for (const ctc::gpu::FaultInSource& fault : emulator::take_faults()) {
      findings["faults"].push_back({{"site", fault.site}, {"message", fault.message}});
      if (fault.halts) findings["has_halted"] = true;
    }
  } catch (const std::exception& lack) {
    ctc_bridge_decline(lack.what());
  }
  findings["declined"] = std::exchange(declined, "");
  static std::string text;
  text = findings.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return text.c_str();
}
