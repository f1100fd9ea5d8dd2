#include "generate/caps.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/input_error.h"
#include "base/text.h"

namespace ctc {
namespace {

// The least case that tests anything. No cap may shut it out.
constexpr Extent kLeastExtent{{2, 1, 2}, 1};
constexpr double kLargestCap = 1e15;

void cut_frames(std::size_t frames, Extent& extent) {
  const std::size_t before = std::exchange(extent.shape.frames, frames);
  if (extent.label_length > 0)
    extent.label_length = std::max<std::size_t>(extent.label_length * frames / before, 1);
}

// False if there is nothing left to cut.
bool cut_longest_axis(Measure measure, Extent& extent) {
  Shape& shape = extent.shape;
  const std::size_t frames = shape.frames > kLeastExtent.shape.frames ? shape.frames : 0;
  const std::size_t batch = shape.batch > kLeastExtent.shape.batch ? shape.batch : 0;
  const std::size_t classes =
      measure != Measure::total_frames && shape.classes > kLeastExtent.shape.classes ? shape.classes
                                                                                     : 0;
  const std::size_t longest = std::max({frames, batch, classes});
  if (longest == 0) {
    if (measure != Measure::cells || extent.label_length <= 1) return false;
    --extent.label_length;
    return true;
  }
  const std::size_t shorter = longest - std::max<std::size_t>(longest / 8, 1);
  if (longest == frames) {
    cut_frames(shorter, extent);
  } else {
    (longest == batch ? shape.batch : shape.classes) = shorter;
  }
  return true;
}

}  // namespace

std::size_t Extent::measure(Measure what) const {
  switch (what) {
    case Measure::frames: return shape.frames;
    case Measure::batch: return shape.batch;
    case Measure::classes: return shape.classes;
    case Measure::label_length: return label_length;
    case Measure::thin_frames: return 0;
    case Measure::total_frames: return shape.frames * shape.batch;
    case Measure::elements: return shape.size();
    case Measure::cells: break;
  }
  return shape.frames * shape.batch * (shape.classes + 2 * label_length + 1);
}

Caps caps_of(Profile profile) {
  if (profile == Profile::tiny)
    return {{Measure::frames, 8}, {Measure::batch, 2}, {Measure::classes, 5}};
  // Room for 33 samples with 1025 labels, and for a little over 2^24 inputs.
  return {{Measure::elements, 25'000'000}, {Measure::cells, 90'000'000}};
}

Caps caps_named(const std::map<std::string, std::int64_t>& limits) {
  Caps caps;
  for (const auto& [name, most] : limits) {
    std::optional<Measure> measure = find_named<Measure>(name);
    if (name == "input_length") measure = Measure::frames;
    if (name == "label_width") measure = Measure::label_length;
    if (!measure) continue;
    const auto least = static_cast<std::int64_t>(kLeastExtent.measure(*measure));
    caps = tighter_of(caps, {{*measure, static_cast<std::size_t>(std::max(most, least))}});
  }
  return caps;
}

std::pair<Measure, std::size_t> parse_cap(std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos)
    throw InputError("", "it must have the form MEASURE=N, such as cells=1e6");
  const std::string name(assignment.substr(0, equals));
  const std::optional<Measure> measure = find_named<Measure>(name);
  if (!measure) {
    throw InputError("", fmt::format("there is no measure \"{}\"", name),
                     suggestion(name, all_names<Measure>()));
  }
  const std::string number(assignment.substr(equals + 1));
  char* end = nullptr;
  const double value = std::strtod(number.c_str(), &end);
  const auto least = static_cast<double>(kLeastExtent.measure(*measure));
  if (*end != '\0' || value != std::floor(value) || value < least || value > kLargestCap)
    throw InputError("", fmt::format("it must be a whole number from {} to 1e15", least));
  return {*measure, static_cast<std::size_t>(value)};
}

std::string to_text(const Caps& caps) {
  std::string text;
  for (const auto& [measure, most] : caps)
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name_of(measure), most);
  return text;
}

Caps tighter_of(Caps caps, const Caps& more) {
  for (const auto& [measure, most] : more) {
    std::size_t& cap = caps.try_emplace(measure, most).first->second;
    cap = std::min(cap, most);
  }
  return caps;
}

bool allows(const Caps& caps, const Extent& extent) {
  return std::ranges::all_of(
      caps, [&](const auto& cap) { return extent.measure(cap.first) <= cap.second; });
}

bool is_slow(const Call& call, const Pace& pace) {
  return std::ranges::all_of(pace.slow_calls, [&](const auto& field) {
    return field_value(call, field.first) == field.second;
  });
}

std::size_t dense_work(const Problem& problem, const Call& call) {
  constexpr std::size_t kPythonsWorkForAFrame = 50'000;
  const auto [frames, batch, classes] = problem.shape;
  const std::size_t states = call.padded_width(problem) + 1;
  return frames * (batch * states * (4 * states + classes + frames / 8) + kPythonsWorkForAFrame);
}

Extent cut_to(const Caps& caps, Extent extent) {
  for (const auto& [measure, most] : caps) {
    if (extent.measure(measure) <= most) continue;
    if (measure == Measure::frames) cut_frames(most, extent);
    if (measure == Measure::batch) extent.shape.batch = most;
    if (measure == Measure::classes) extent.shape.classes = most;
    if (measure == Measure::label_length) extent.label_length = most;
    while (extent.measure(measure) > most && cut_longest_axis(measure, extent)) {
    }
  }
  return extent;
}

}  // namespace ctc
