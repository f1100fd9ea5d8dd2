#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <map>

#include "backends/cudnn/cudnn_ctc.h"
#include "backends/host_call.h"
#include "case/synthetic.h"
#include "cpu/fast.h"
#include "packed_batch.h"
#include "probes.h"

namespace ctc {
namespace {

constexpr int kRepeats = 4;

struct Question {
  Problem problem;
  Dtype dtype = Dtype::float32;
  bool batch_major = false;
  bool as_probabilities = false;  // With no softmax by cuDNN.
  std::optional<int> label_bound;
};

// An ordinary sample of six frames, and then the one that is asked about.
Question beside_an_ordinary_sample(const Label& label, std::int64_t frames = 6) {
  Problem problem = random_batch({6, 2, 4}, 2);
  problem.labels[1] = label;
  problem.input_lengths[1] = frames;
  return {problem};
}

std::map<std::string, Question> cudnn_questions() {
  const Question ordinary = beside_an_ordinary_sample({1, 2, 3});
  std::map<std::string, Question> all{
      {"1-infeasible-by-repeats", beside_an_ordinary_sample({1, 1, 1, 1})},
      {"1-label-longer-than-frames", beside_an_ordinary_sample({1, 2, 1, 2, 1, 2, 1})},
      {"2-padded-frames", beside_an_ordinary_sample({1}, 3)},
      {"3-probabilities", {.problem = ordinary.problem, .as_probabilities = true}},
      {"4-label-above-its-bound", {.problem = ordinary.problem, .label_bound = 2}},
      {"5-empty-label", beside_an_ordinary_sample({})},
      {"5-no-frames", beside_an_ordinary_sample({}, 0)},
      {"5-masked-class", beside_an_ordinary_sample({1})},
      {"5-double", {ordinary.problem, Dtype::float64}},
      {"5-batch-major-strides", {.problem = ordinary.problem, .batch_major = true}},
      {"7-many-duplicates", {random_batch({200, 8, 5}, 60)}}};
  all["5-masked-class"].problem.frame(2, 1)[3] = -kInfinity;
  for (const std::size_t length : {255, 256, 257, 512})
    all["4-label-of-" + std::to_string(length)] = {random_batch({length * 5 / 4, 1, 10}, length)};
  // tensorflow/tensorflow#55328: 458.214 for the empty label would be one frame short of 460.517.
  Problem& report = all["empty-label-458"].problem = random_batch({200, 4, 10}, 0, 0);
  report.labels[0] = report.labels[2] = Label(50, 1);
  return all;
}

std::vector<double> probabilities_of(const Problem& problem) {
  std::vector<double> values = problem.input;
  for (std::size_t start = 0; start < values.size(); start += problem.shape.classes) {
    const std::span row(&values[start], problem.shape.classes);
    double sum = 0;
    for (double& value : row) sum += value = std::exp(value);
    for (double& value : row) value /= sum;
  }
  return values;
}

// The largest difference, which is NaN if any is.
Json largest_error(std::span<const double> values, std::span<const double> right) {
  double largest = 0;
  for (std::size_t i = 0; i < values.size() && !std::isnan(largest); ++i) {
    const double error = values[i] == right[i] ? 0 : std::abs(values[i] - right[i]);
    if (!(error <= largest)) largest = error;
  }
  return number_json(largest);
}

Json describe_frames(const Shape& shape, std::size_t n, std::size_t first, std::size_t end,
                     const std::vector<double>& gradient, const std::vector<double>& right) {
  std::vector<double> got;
  std::vector<double> wanted;
  for (std::size_t t = first; t < end; ++t) {
    std::copy_n(&gradient[shape.offset(t, n)], shape.classes, std::back_inserter(got));
    std::copy_n(&right[shape.offset(t, n)], shape.classes, std::back_inserter(wanted));
  }
  return {{"elements", got.size()},
          {"unwritten", std::ranges::count(got, PackedBatch::kUnwritten)},
          {"zero", std::ranges::count(got, 0)},
          {"largest_error", largest_error(got, wanted)}};
}

// How far the gradient is from each formula that it might have. `right` is p - posterior.
Json formula_errors(const std::vector<double>& gradient, const std::vector<double>& p,
                    const std::vector<double>& right) {
  std::vector<double> by_probability;
  std::vector<double> one_more;
  for (std::size_t i = 0; i < p.size(); ++i) {
    one_more.push_back(right[i] / p[i]);
    by_probability.push_back(one_more.back() - 1);
  }
  return {{"-posterior/p", largest_error(gradient, by_probability)},
          {"1-posterior/p", largest_error(gradient, one_more)},
          {"p-posterior", largest_error(gradient, right)}};
}

Json describe_answer(const Question& question, const PackedBatch& answer) {
  const Problem& problem = question.problem;
  const Shape& shape = problem.shape;
  const Evaluation right = evaluate_fast(problem);
  std::vector<double> gradient = decoded<double>(question.dtype, answer.gradient);
  if (question.batch_major)
    gradient = swap_leading_axes(gradient, {shape.batch, shape.frames, shape.classes});
  const std::vector<double> costs = decoded<double>(question.dtype, answer.loss);
  Json described;
  for (std::size_t n = 0; n < std::min<std::size_t>(shape.batch, 4); ++n) {
    const std::size_t frames = problem.real_frames(n);
    described["samples"].push_back(
        {{"cost", costs[n] == PackedBatch::kUnwritten ? Json("unwritten") : number_json(costs[n])},
         {"right_cost", number_json(right.loss[n])},
         {"real_frames", describe_frames(shape, n, 0, frames, gradient, right.gradient)},
         {"padded_frames",
          describe_frames(shape, n, frames, shape.frames, gradient, right.gradient)}});
  }
  if (question.as_probabilities)
    described["formula_errors"] =
        formula_errors(gradient, probabilities_of(problem), right.gradient);
  return described;
}

}  // namespace

std::vector<std::string> cudnn_question_names() {
  std::vector<std::string> names;
  std::ranges::transform(cudnn_questions(), std::back_inserter(names),
                         [](const auto& entry) { return entry.first; });
  return names;
}

Json ask_cudnn(const std::string& question, CudnnEntry entry, CudnnAlgorithm algorithm) {
  const Question asked = cudnn_questions().at(question);
  Problem given = asked.problem;
  if (asked.as_probabilities) given.input = probabilities_of(given);
  if (asked.batch_major) given.input = swap_leading_axes(given.input, given.shape);
  std::vector<PackedBatch> answers(kRepeats, PackedBatch(given, asked.dtype));
  const Shape& shape = given.shape;
  const CudnnSettings settings{
      .entry = entry,
      .algorithm = algorithm,
      .dims = {static_cast<int>(shape.frames), static_cast<int>(shape.batch),
               static_cast<int>(shape.classes)},
      .batch_major = asked.batch_major,
      .max_label_length = asked.label_bound.value_or(static_cast<int>(given.longest_label())),
      .type = asked.dtype == Dtype::float64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT,
      .normalisation = asked.as_probabilities ? CUDNN_LOSS_NORMALIZATION_NONE
                                              : CUDNN_LOSS_NORMALIZATION_SOFTMAX};

  const CudnnLibrary library;
  const gpu::Stream stream = gpu::use_device(0);
  const CudnnSession session(library, stream);
  std::vector<std::string> memory_faults;
  try {
    for (auto& [input, labels, input_lengths, label_lengths, loss, gradient] : answers) {
      GuardedBuffers buffers(stream);
      const CudnnTensors tensors{input, labels, input_lengths, label_lengths, loss, gradient};
      session.prepare(settings, tensors, buffers)();
      if (auto faults = buffers.collect(); !faults.empty()) memory_faults = std::move(faults);
    }
  } catch (const std::runtime_error& error) {
    return {{"raised", error.what()}};  // That is an answer too.
  }
  Json described = describe_answer(asked, answers.front());
  described["repeats_exactly"] = std::ranges::count(answers, answers.front()) == kRepeats;
  described["memory_faults"] = memory_faults;
  return described;
}

}  // namespace ctc
