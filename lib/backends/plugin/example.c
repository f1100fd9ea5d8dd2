/* A small, correct CTC loss as a ctc-conform plugin.
 *
 * It works on log-weights in float32. Each frame of alpha and beta is shifted so that its largest
 * state is 0, and each frame's posteriors are divided by their own sum. */

#include <ctc-conform/plugin.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct sample {
  int frames, classes, states, blank;
  size_t stride; /* Between frames of logits and gradient. */
  const float* logits;
  const int* label;
  float* gradient;
};

static float log_add(float a, float b) {
  if (a == -INFINITY || b == -INFINITY) return a == -INFINITY ? b : a;
  return (a > b ? a : b) + log1pf(expf(-fabsf(a - b)));
}

/* Subtracts the largest of the values from each, and returns it. */
static float shift_to_zero(float* values, int count) {
  float largest = -INFINITY;
  for (int i = 0; i < count; ++i) largest = values[i] > largest ? values[i] : largest;
  for (int i = 0; largest > -INFINITY && i < count; ++i) values[i] -= largest;
  return largest;
}

static int class_of(const struct sample* s, int state) {
  return state % 2 == 0 ? s->blank : s->label[state / 2];
}

static int may_skip_to(const struct sample* s, int state) {
  return state >= 2 && state < s->states && class_of(s, state) != class_of(s, state - 2);
}

/* Leaves frame t's log-probs in its row of the gradient. */
static const float* log_softmax(const struct sample* s, int t) {
  float* row =
      memcpy(s->gradient + t * s->stride, s->logits + t * s->stride, s->classes * sizeof(float));
  shift_to_zero(row, s->classes);
  float sum = 0;
  for (int c = s->classes - 1; c >= 0; --c) sum += expf(row[c]);
  const float log_sum = logf(sum);
  for (int c = 0; c < s->classes; ++c) row[c] -= log_sum;
  return row;
}

/* Row t + 1 of `alpha` is frame t's. Returns the loss. */
static float forward(const struct sample* s, float* alpha) {
  float shifted = 0;
  for (int i = 0; i < s->states; ++i) alpha[i] = i == 0 ? 0 : -INFINITY;
  for (int t = 0; t < s->frames; ++t, alpha += s->states) {
    const float* log_probs = log_softmax(s, t);
    for (int i = 0; i < s->states; ++i) {
      float sum = i >= 1 ? log_add(alpha[i], alpha[i - 1]) : alpha[i];
      if (may_skip_to(s, i)) sum = log_add(sum, alpha[i - 2]);
      alpha[s->states + i] = sum + log_probs[class_of(s, i)];
    }
    shifted += shift_to_zero(alpha + s->states, s->states);
  }
  return -(shifted +
           log_add(alpha[s->states - 1], s->states > 1 ? alpha[s->states - 2] : -INFINITY));
}

static void backward(const struct sample* s, float* alpha, float upstream) {
  float* beta = alpha; /* The row before the first frame is free now. */
  for (int i = 0; i < s->states; ++i) beta[i] = i >= s->states - 2 ? 0 : -INFINITY;
  for (int t = s->frames - 1; t >= 0; --t) {
    float* row = s->gradient + t * s->stride;
    float* through = alpha + (size_t)(t + 1) * s->states;
    for (int i = 0; i < s->states; ++i) {
      through[i] += beta[i];
      beta[i] += row[class_of(s, i)];
    }
    shift_to_zero(through, s->states);
    float sum = 0;
    for (int i = 0; i < s->states; ++i) sum += through[i] = expf(through[i]);
    for (int c = 0; c < s->classes; ++c) row[c] = expf(row[c]);
    for (int i = 0; i < s->states; ++i) row[class_of(s, i)] -= through[i] / sum;
    for (int c = 0; c < s->classes; ++c) row[c] *= upstream;

    for (int i = 0; i + 1 < s->states; ++i) {
      beta[i] = log_add(beta[i], beta[i + 1]);
      if (may_skip_to(s, i + 2)) beta[i] = log_add(beta[i], beta[i + 2]);
    }
    shift_to_zero(beta, s->states);
  }
}

int ctc_conform_loss_f32(int frames, int batch, int classes, int label_width, int blank,
                         const float* logits, const int* labels, const int* input_lengths,
                         const int* label_lengths, const float* grad_output, float* loss,
                         float* gradient) {
  if (blank < 0 || blank >= classes) return CTC_CONFORM_INVALID;
  for (int n = 0; n < batch; ++n) {
    if (input_lengths[n] < 0 || input_lengths[n] > frames) return CTC_CONFORM_INVALID;
    if (label_lengths[n] < 0 || label_lengths[n] > label_width) return CTC_CONFORM_INVALID;
    for (int i = 0; i < label_lengths[n]; ++i) {
      const int id = labels[(size_t)n * label_width + i];
      if (id < 0 || id >= classes || id == blank) return CTC_CONFORM_INVALID;
    }
  }

  const size_t stride = (size_t)batch * classes;
  memset(gradient, 0, frames * stride * sizeof(float));
  for (int n = 0; n < batch; ++n) {
    const struct sample s = {.frames = input_lengths[n],
                             .classes = classes,
                             .states = 2 * label_lengths[n] + 1,
                             .blank = blank,
                             .stride = stride,
                             .logits = logits + (size_t)n * classes,
                             .label = labels + (size_t)n * label_width,
                             .gradient = gradient + (size_t)n * classes};
    float* alpha = malloc((size_t)(s.frames + 1) * s.states * sizeof(float));
    if (alpha == NULL) return CTC_CONFORM_UNSUPPORTED;
    loss[n] = forward(&s, alpha);
    if (isfinite(loss[n])) backward(&s, alpha, grad_output[n]);
    free(alpha);
  }
  return CTC_CONFORM_OK;
}

void ctc_conform_describe(struct ctc_conform_conventions* conventions) {
  conventions->version = "1.0";
  conventions->repeatable = 1;
}
