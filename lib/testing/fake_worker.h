#pragma once

namespace ctc {

inline constexpr const char* kFakeWorker = CTC_BINARY_DIR "/tests/fake_worker";

// What the test worker does wrong. A call chooses with its pad_value.
enum class Misdeed {
  none,
  abort_in_backward,
  be_killed,
  exit_quietly,
  hang,
  flood_output,
  flood_socket,
  send_nonsense,
  shrink_memory,
  overrun_gradient,
  add_zero_before_loss,
  change_labels,
  skip_gradient,
  vary_last_bit,
  spoil_later_calls,
  doom_later_calls,
  mix_samples,
  change_last_input,
  skip_last_element,
  die_leaving_a_chatty_child,
  take_two_seconds,
};

}  // namespace ctc
