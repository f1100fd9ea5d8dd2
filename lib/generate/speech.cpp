// Emissions like a trained model's: a blank in most frames, a spike for each label, and some frames
// in doubt. The loss is small, so the bounds are tight even for a long sample, and the doubt keeps
// the gradient from vanishing.

#include <algorithm>
#include <bit>
#include <numbers>

#include "generate/gen.h"

namespace ctc {
namespace {

// The label, with a blank between equal neighbours.
Label spikes_of(const Label& label, std::int64_t blank) {
  Label spikes;
  for (const std::int64_t id : label) {
    if (!spikes.empty() && spikes.back() == id) spikes.push_back(blank);
    spikes.push_back(id);
  }
  return spikes;
}

}  // namespace

std::vector<std::int64_t> spoken_path(const Problem& problem, std::size_t sample, Family family,
                                      Noise& noise) {
  Label spikes = spikes_of(problem.labels[sample], problem.blank);
  if (family == Family::mistranscribed && !spikes.empty()) {
    const std::size_t unspoken =
        1 + noise.below(std::min<std::size_t>((spikes.size() + 1) / 2, 40));
    const auto first = static_cast<std::ptrdiff_t>(noise.below(spikes.size() - unspoken + 1));
    std::fill_n(spikes.begin() + first, unspoken, problem.blank);
  }
  const std::size_t frames = problem.real_frames(sample);
  const std::size_t spare = frames - std::min(frames, spikes.size());
  const std::size_t silence = has_pauses(family) ? spare - noise.below(spare / 8 + 1) : 0;

  std::vector<std::int64_t> path;
  std::size_t next = 0;
  for (std::size_t left = frames - silence; left > 0; --left) {
    if (noise.below(left) < spikes.size() - next) {
      path.push_back(spikes[next++]);
    } else {
      path.push_back(!path.empty() && noise.below(3) == 0 ? path.back() : problem.blank);
    }
  }
  const auto pause = [&](std::size_t at, std::size_t length) {
    // Never inside a spike that lasts, which would then be heard twice.
    while (at > 0 && at < path.size() && path[at] == path[at - 1] && path[at] != problem.blank)
      ++at;
    path.insert(path.begin() + static_cast<std::ptrdiff_t>(at), length, problem.blank);
  };
  if (family == Family::early_speech) pause(path.size(), silence);
  if (family == Family::late_speech) pause(0, silence);
  if (family == Family::silences) {
    pause(noise.below(path.size() + 1), silence - silence / 4);
    pause(noise.below(path.size() + 1), silence / 4);
  }
  return path;
}

void raise_spikes(const std::vector<std::int64_t>& path, double margin, std::size_t sample,
                  Noise& noise, Problem& problem) {
  const std::size_t classes = problem.shape.classes;
  // Near ln C, with the same bits on every platform.
  const double peak = std::numbers::ln2 * static_cast<double>(std::bit_width(classes)) + margin;
  const Label& label = problem.labels[sample];
  for (std::size_t t = 0; t < path.size(); ++t) {
    const std::span<double> frame = problem.frame(t, sample);
    frame[path[t]] += peak;
    const bool at_edge = t + 1 == path.size() || path[t] != path[t + 1];
    if (noise.below(at_edge ? 3 : 24) != 0) continue;
    // The rival is the next sound, or another of the label's, or any.
    auto rival = static_cast<std::int64_t>(noise.below(classes));
    if (!label.empty() && noise.below(3) == 0) rival = label[noise.below(label.size())];
    if (at_edge && t + 1 < path.size() && noise.below(2) == 0) rival = path[t + 1];
    if (rival != path[t]) frame[rival] += peak - 1;
  }
}

}  // namespace ctc
