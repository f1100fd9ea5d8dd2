#pragma once

namespace ctc {

// Makes SIGINT, SIGTERM, SIGHUP and SIGPIPE kill and collect every child before they end us.
void kill_children_on_signals();

// From now on, a first SIGINT or SIGTERM only sets pending_signal(), so that work can be wound up.
void defer_first_signal();
[[nodiscard]] int pending_signal();
// If a signal is pending, ends the program with it, as if it had not been deferred.
void obey_pending_signal();

}  // namespace ctc
