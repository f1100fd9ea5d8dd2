#pragma once

#include <cstdint>
#include <vector>

#include "generate/draw.h"
#include "generate/factors.h"

// Emissions like a trained model's: a blank in most frames, a spike for each label, and some frames
// in doubt. The loss is small, so the bounds are tight even for a long sample, and the doubt keeps
// the gradient from vanishing.

namespace ctc {

// One alignment of the sample, with a class for each real frame. The family says where the speech
// lies, which is far from the diagonal for some. A mistranscribed sample's path leaves out a
// stretch of its label, so every true path falls far behind there, out of any beam.
[[nodiscard]] std::vector<std::int64_t> spoken_path(const Problem& problem, std::size_t sample,
                                                    Family family, Noise& noise);

// Raises the path's classes in logits that hold noise, by `margin` over all the others together.
void raise_spikes(const std::vector<std::int64_t>& path, double margin, std::size_t sample,
                  Noise& noise, Problem& problem);

}  // namespace ctc
