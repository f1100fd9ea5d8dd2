#include "case/spellings.h"

#include <map>

#include "base/text.h"

namespace ctc {
namespace {

void drop_prefix(std::string& name, std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
}

}  // namespace

std::string plain_type_name(std::string_view name) {
  static const std::map<std::string, std::string> plain_names{
      {"float", "float32"},  {"single", "float32"}, {"fp32", "float32"},  {"f32", "float32"},
      {"double", "float64"}, {"fp64", "float64"},   {"f64", "float64"},   {"half", "float16"},
      {"fp16", "float16"},   {"f16", "float16"},    {"bf16", "bfloat16"}, {"int", "int32"},
      {"i32", "int32"},      {"long", "int64"},     {"i64", "int64"}};
  std::string word = lowercase(name);
  drop_prefix(word, {"torch."});
  // In PyTorch and C these two have 32 bits, but in NumPy 64, so there they are not guessed at.
  if (!word.ends_with(".float") && !word.ends_with(".int"))
    drop_prefix(word, {"jax.", "numpy.", "np.", "jnp.", "tensorflow.", "tf."});
  const auto plain = plain_names.find(word);
  return plain == plain_names.end() ? word : plain->second;
}

std::string plain_device_name(std::string_view name) {
  std::string word = lowercase(name);
  drop_prefix(word, {"/device:", "/"});
  if (word == "gpu" || word.starts_with("gpu:")) word.replace(0, 3, "cuda");
  return word == "cpu:0" ? "cpu" : word;
}

}  // namespace ctc
