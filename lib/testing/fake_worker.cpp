// The cpu backend, made to misbehave on request.

#include "testing/fake_worker.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdlib>

#include "backends/cpu/cpu_backend.h"
#include "base/files.h"
#include "worker/protocol.h"
#include "worker/serve.h"

namespace ctc {
namespace {

[[noreturn]] void flood(int descriptor) {
  const std::string noise(4096, 'x');
  while (write_all(descriptor, noise)) {
  }
  _exit(0);
}

// A child too, which must not outlive the worker.
[[noreturn]] void hang() {
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  prctl(PR_SET_NAME, "hung");
  static_cast<void>(fork());
  while (true) pause();
}

double* doubles(std::span<std::byte> buffer) { return reinterpret_cast<double*>(buffer.data()); }

class MisbehavingBackend final : public Backend {
 public:
  BackendInfo describe() override {
    BackendInfo info = honest_->describe();
    info.devices.emplace_back("cuda");  // In name only.
    info.conventions.trusts_caller = true;
    return info;
  }

  void run(const Invocation& in, Reply& reply) override {
    if (doomed_) std::abort();
    const std::vector<std::byte> marked(in.gradient.begin(), in.gradient.end());
    honest_->run(in, reply);
    double* loss = doubles(in.loss);
    if (spoilt_) loss[0] += 1;
    switch (static_cast<Misdeed>(in.call.pad_value)) {
      case Misdeed::none: break;
      case Misdeed::abort_in_backward:
        in.begin_backward();
        static_cast<void>(write_all(STDERR_FILENO, "last words\n"));
        std::abort();
      case Misdeed::be_killed: std::raise(SIGKILL); break;
      case Misdeed::exit_quietly: _exit(0);
      case Misdeed::hang: hang();
      case Misdeed::take_two_seconds: sleep(2); break;
      case Misdeed::flood_output: flood(STDOUT_FILENO);
      case Misdeed::die_leaving_a_chatty_child:
        if (fork() == 0) flood(STDOUT_FILENO);
        std::abort();
      case Misdeed::flood_socket: flood(kSocketDescriptor);
      case Misdeed::send_nonsense:
        static_cast<void>(write_all(kSocketDescriptor, "{\"ending\": 7}\n"));
        break;
      case Misdeed::shrink_memory:
        if (ftruncate(kMemoryDescriptor, 0) == 0) std::abort();
        break;
      case Misdeed::overrun_gradient: doubles(in.gradient)[in.shape.size()] = 0; break;
      case Misdeed::add_zero_before_loss: loss[-1] += doubles(in.grad_output)[0] - 1; break;
      case Misdeed::change_labels: in.labels[0] ^= std::byte{1}; break;
      case Misdeed::skip_gradient: std::ranges::copy(marked, in.gradient.begin()); break;
      case Misdeed::vary_last_bit:
        loss[0] = std::nextafter(loss[0], ++calls_ % 2 == 0 ? 0 : 1e9);
        break;
      case Misdeed::spoil_later_calls: spoilt_ = true; break;
      case Misdeed::doom_later_calls: doomed_ = true; break;
      case Misdeed::mix_samples: loss[0] = loss[in.shape.batch - 1]; break;
      case Misdeed::change_last_input: in.input.back() ^= std::byte{1}; break;
      case Misdeed::skip_last_element:
        std::ranges::copy(std::span(marked).last(sizeof(double)),
                          in.gradient.last(sizeof(double)).begin());
        break;
    }
  }

 private:
  std::unique_ptr<Backend> honest_ = make_cpu_backend(1);
  bool spoilt_ = false;
  bool doomed_ = false;
  int calls_ = 0;
};

}  // namespace
}  // namespace ctc

int main() {
  return ctc::serve([] { return std::make_unique<ctc::MisbehavingBackend>(); });
}
