#include "worker/connection.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <thread>
#include <utility>

#include "base/platform.h"
#include "worker/protocol.h"

namespace ctc {
namespace {

// Leaves out the time that a worker waits for a core, so that a busy machine is not taken for a
// hang. Asking costs more than a small call, so that starts only once an answer is a little late.
class WorkerClock {
 public:
  explicit WorkerClock(pid_t worker) : worker_(worker) {}

  [[nodiscard]] Seconds elapsed() {
    const Seconds all = std::chrono::steady_clock::now() - start_;
    if (all < kLate) return all;
    const Seconds queued = time_queued(worker_);
    if (!std::exchange(is_late_, true)) queued_at_first_ = queued;
    return all - std::max(queued - queued_at_first_, Seconds(0));
  }

  // The longest that a caller should wait before it reads the clock again.
  [[nodiscard]] Seconds longest_gap() const { return is_late_ ? 10 * kLate : kLate; }

 private:
  static constexpr Seconds kLate{0.01};

  pid_t worker_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool is_late_ = false;
  Seconds queued_at_first_{0};
};

bool should_retry() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Connection::Connection(const Launch& launch, const Descriptor& shared_memory) {
  auto [socket, their_socket] = make_socket_pair(SOCK_STREAM);
  auto [lifeline, their_lifeline] = make_socket_pair(SOCK_STREAM);
  // A pipe, since a library may reopen /dev/stderr, which a socket does not allow.
  auto [output, their_output] = make_pipe();
  fcntl(output.get(), F_SETFL, O_NONBLOCK);
  process_ = launch({{their_output.get(), STDOUT_FILENO},
                     {their_output.get(), STDERR_FILENO},
                     {their_socket.get(), kSocketDescriptor},
                     {shared_memory.get(), kMemoryDescriptor},
                     {their_lifeline.get(), kLifelineDescriptor}});
  offer_to_memory_killer(process_->id());
  socket_ = std::move(socket);
  output_ = std::move(output);
  lifeline_ = std::move(lifeline);
}

void Connection::let_work(Seconds pause) {
  if (received_.find('\n') != std::string::npos) return;
  send_some();
  if (unsent_.empty()) std::this_thread::sleep_for(pause);
}

std::string Connection::receive(Seconds timeout, const Deadline& give_up) {
  WorkerClock clock(process_->id());
  bool overdue = false;
  while (true) {
    if (std::optional<std::string> message = take_message(received_)) return *std::move(message);
    if (overdue) lose(Ending::timed_out, fmt::format("gave no answer in {:g} s", timeout.count()));
    if (give_up.has_passed()) throw WorkerLost(Ending::skipped, kRunEnded);
    send_some();
    // It looks once more after the deadline, in case it was we who were suspended.
    const Seconds left = timeout - clock.elapsed();
    overdue = left.count() <= 0;
    const auto socket_events = static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT);
    std::array<pollfd, 2> watched{{{socket_.get(), socket_events, 0}, {output_.get(), POLLIN, 0}}};
    const double milliseconds =
        std::ceil(std::clamp(left, Seconds(0), clock.longest_gap()).count() * 1000);
    poll(watched.data(), watched.size(), static_cast<int>(milliseconds));
    if (watched[1].revents != 0) read_output();
    // A process that the worker forked may keep the socket open after the worker's death. Even
    // then it is read, since a reply may have come after the poll.
    const bool is_dead = watched[0].revents == 0 && process_->wait({});
    if (watched[0].revents == 0 && !is_dead) continue;
    const std::size_t before = received_.size();
    if (receive_some() && (!is_dead || received_.size() > before)) continue;
    const std::optional<Exit> exit = process_->wait(std::chrono::seconds(5));
    lose(Ending::crashed, exit ? exit->describe() : "closed its connection",
         exit && exit->signal == SIGKILL);
  }
}

void Connection::lose(Ending how, const std::string& what_happened, bool by_sigkill) {
  process_.reset();
  for (int round = 0; round < 64 && read_output(); ++round) {
  }
  throw WorkerLost(how, "the worker " + what_happened, last_output_.quoted(), by_sigkill);
}

void Connection::send_some() {
  if (unsent_.empty()) return;
  const ssize_t sent =
      send(socket_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent >= 0) {
    unsent_.erase(0, sent);
  } else if (!should_retry()) {
    unsent_.clear();  // Reading will tell what became of the worker.
  }
}

bool Connection::receive_some() {
  std::array<char, 16384> chunk;
  const ssize_t count = recv(socket_.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (count > 0) received_.append(chunk.data(), count);
  return count > 0 || (count < 0 && should_retry());
}

bool Connection::read_output() {
  std::array<char, 16384> chunk;
  const ssize_t count = read(output_.get(), chunk.data(), chunk.size());
  if (count == 0) output_ = Descriptor();  // Else poll would report its end for ever.
  if (count <= 0) return false;
  last_output_.add({chunk.data(), static_cast<std::size_t>(count)});
  return true;
}

}  // namespace ctc
