#pragma once

#include <array>
#include <string_view>

// The faults that the backend "selftest:NAME" can be given, each modelled on the mechanism of one
// that a real CTC loss has had. Nothing in lib/fuzz may include this.

namespace ctc {

struct PlantedFault {
  std::string_view name;
  std::string_view mechanism;
  bool only_warns = false;  // It stays within the bounds, so it takes --strict to fail it.
};

inline constexpr std::string_view kNoFault = "none";

inline constexpr auto kPlantedFaults = std::to_array<PlantedFault>({
    // The recursion.
    {"skip-over-repeat", "a path may skip the blank between equal labels"},
    {"first-blank-is-class-0", "the first cell of alpha ignores the blank's index"},
    {"one-final-state", "a path must end in the blank"},
    {"batch-wide-shift", "the softmax subtracts the whole batch's largest logit"},
    // Lengths and padding.
    {"empty-label-ends-twice", "the one state of an empty label counts as both final states"},
    {"no-frames-reads-one", "a sample with no frames still gets its first"},
    {"beta-starts-at-t", "the backward pass starts in the padding"},
    {"width-for-length", "the backward pass raises if no label fills its row"},
    {"stale-padded-gradient", "the gradient of padded frames is never written"},
    {"padding-times-zero", "padded frames are multiplied by 0 instead of skipped"},
    {"checks-label-padding", "pad values are checked as if they were labels"},
    {"rejects-empty-label", "an empty label raises"},
    {"rejects-int64-lengths", "int64 lengths raise"},
    {"ignores-strides", "a permuted input is read as if it were packed"},
    // The gradient.
    {"assumes-log-softmax", "the gradient of scores has a softmax term"},
    {"ignores-upstream", "the upstream gradient is unused"},
    {"upstream-on-some-terms", "the kernel for large problems scales only the softmax term"},
    {"first-upstream-for-all", "every sample takes the first one's upstream gradient"},
    {"mean-divides-by-zero", "the mean divides by an empty label's length"},
    {"infeasible-forgets-repeats", "a label that fits only without its repeats costs 0"},
    // Numerics.
    {"softmax-before-log", "probabilities underflow before their log is taken"},
    {"no-shift", "the softmax subtracts nothing, and overflows"},
    {"finite-log-zero", "log 0 is -707, which caps the loss"},
    {"nan-when-peaked", "the posterior is 0 / 0 where alpha is below float32's range"},
    {"nan-when-masked", "the posterior divides by a masked class's probability"},
    {"ignores-zero-infinity", "an infinite loss is not cleared"},
    {"half-precision-alpha", "from frame 1024, alpha is stored as bfloat16, and drifts"},
    {"negative-loss", "rounding takes a nearly certain label's loss below 0", true},
    // Limits and geometry.
    {"second-block-of-labels", "the gradient misses the labels past the 1024th"},
    {"rejects-256-labels", "a longest label of exactly 256 raises"},
    {"no-kernel-from-640", "640 labels or more raise"},
    {"float64-launch-fails", "float64 raises from 192 labels"},
    {"spare-threads", "past 1024 samples, the last block's spare threads write losses"},
    {"metadata-in-64s", "samples past the 64th take the lengths of the first 64"},
    {"barrier-hang", "more than 64 states hang if some sample has fewer"},
    {"missing-barrier", "the state after each 32nd sees its neighbour's new value"},
    {"narrow-offsets", "offsets into the input wrap at 2^17"},
    {"many-classes-fail", "3000 classes or more raise"},
    {"eight-bit-labels", "repeats are found by comparing labels as bytes"},
    {"vocabulary-tail", "past 1024 classes, the softmax sums whole vectors of 8 and no remainder"},
    {"odd-batch-tail", "past 16 samples, they go in pairs, and an odd one out gets no gradient"},
    {"full-last-tile",
     "a last tile of 96 frames that is full counts as empty, and has no gradient"},
    {"infeasible-spreads", "from 9 samples, an infeasible one clears the whole batch's gradient"},
    // Training sizes. A narrow offset stands in for one of 32 bits.
    {"grid-too-tall", "a block for each frame of each sample raises from 2^16 blocks"},
    {"float-offsets", "offsets into the input pass through float32, which rounds them past 2^24"},
    {"workspace-wraps", "offsets into the batch's alpha wrap at 2^22"},
    {"capped-grid", "the softmax term covers only 2^20 of a sample's frames times classes"},
    {"wide-batch-kernel", "the kernel for 32 samples of 1000 classes omits the blank's posterior"},
    {"shared-memory-sum", "rows of classes and of states each fit in 48 KB, and together raise"},
    {"base-2-gradient", "the kernel for 768 frames and 128 labels leaves a factor of 1 / ln 2"},
    {"nan-when-long", "past 2048 frames, the backward pass reads alpha that was never stored"},
    {"flushes-small-gradients", "gradients below float16's smallest normal number become 0"},
    // Pruning, which is harmless until the emissions are a trained model's.
    {"diagonal-band", "states more than 128 from the lattice's diagonal are dropped"},
    {"skips-long-silence", "after 200 frames of a nearly certain blank, more of them cost nothing"},
    // Placement and dispatch. The device "mock" is the CPU under another name.
    {"full-length-dispatch", "int32 labels on the device are rejected if no frame is padded"},
    {"host-lengths-fail", "lengths on the host raise an error that is not about placement"},
    {"host-reads-device", "the host reads concatenated labels on the device, and crashes"},
    {"gradient-left-behind", "a module's gradient comes back on the host"},
    // Validation.
    {"unchecked-label", "a label past the last class is used"},
    {"blank-as-label", "the blank is accepted as a label"},
    {"negative-length", "a negative input length writes before the gradient"},
    {"empty-batch-crash", "an empty batch divides by zero"},
    {"no-classes-crash", "an input with no classes crashes before it is checked"},
    // State and determinism.
    {"stale-workspace", "beta's last state keeps what a longer label left there"},
    {"sticky-flag", "after one long label, every short one raises"},
    {"unordered-sums", "a class that occurs twice is summed in varying order"},
    {"lost-update", "a class that occurs twice keeps only its last posterior"},
    {"clobbers-labels", "the backward pass reverses the labels in place"},
});

}  // namespace ctc
