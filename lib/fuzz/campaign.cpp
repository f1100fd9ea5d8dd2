#include "fuzz/campaign.h"

#include <algorithm>
#include <condition_variable>
#include <future>
#include <mutex>

#include "fuzz/triage.h"

namespace ctc {
namespace {

using Clock = std::chrono::steady_clock;

std::uint64_t cases_in_a_chunk(Profile profile) {
  if (profile == Profile::large) return 1;
  return profile == Profile::tiny ? 256 : 64;
}

// Hands out chunks of cases to the scouts, and gives their harvests back in order.
class ChunkQueue {
 public:
  ChunkQueue(const Plan& plan, Deadline deadline)
      : size_(cases_in_a_chunk(plan.profile)),
        cases_(plan.cases.value_or(UINT64_MAX)),
        lead_((plan.profile == Profile::large ? 2 : 16) * std::uint64_t{plan.jobs}),
        deadline_(deadline),
        scouts_(plan.jobs) {}

  // A scout's whole work. It may run only so far ahead, which bounds the memory held.
  void serve(Scout& scout) {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return closed_ || handed_out_ < taken_ + lead_; });
      if (closed_ || handed_out_ * size_ >= cases_ || (handed_out_ > 0 && deadline_.has_passed()))
        return;
      const std::uint64_t chunk = handed_out_++;
      lock.unlock();
      Harvest harvest = scout.explore({chunk * size_, std::min((chunk + 1) * size_, cases_)});
      lock.lock();
      finished_.emplace(chunk, std::move(harvest));
      changed_.notify_all();
    }
  }

  // Nothing once every scout has left.
  std::optional<Harvest> take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return finished_.contains(taken_) || scouts_ == 0; });
    auto node = finished_.extract(taken_);
    if (!node) return std::nullopt;
    ++taken_;
    changed_.notify_all();
    return std::move(node.mapped());
  }

  void close(unsigned leaving_scouts = 0) {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    scouts_ -= leaving_scouts;
    changed_.notify_all();
  }

 private:
  const std::uint64_t size_;
  const std::uint64_t cases_;
  const std::uint64_t lead_;
  const Deadline deadline_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::uint64_t, Harvest> finished_;
  std::uint64_t handed_out_ = 0;
  std::uint64_t taken_ = 0;
  unsigned scouts_;
  bool closed_ = false;
};

// Closes the queue however its scope is left, or the other threads would wait for ever.
class Closer {
 public:
  Closer(ChunkQueue& queue, unsigned scouts) : queue_(queue), scouts_(scouts) {}
  Closer(const Closer&) = delete;
  Closer& operator=(const Closer&) = delete;
  ~Closer() { queue_.close(scouts_); }

 private:
  ChunkQueue& queue_;
  unsigned scouts_;
};

// Takes the harvests, in order, into one result.
class Ledger {
 public:
  Ledger(const Plan& plan, const Generator& generator, Deadline deadline, const Observer& observer)
      : plan_(plan),
        observer_(observer),
        result_{.requirements = plan.requirements},
        coverage_(plan.backends.size()) {
    for (const BackendSpec& spec : plan.backends)
      triages_.emplace_back(plan, generator, spec, deadline, observer.on_evidence);
  }

  // False if the campaign should stop.
  bool enter(Harvest harvest, std::atomic<bool>& hurry) {
    add_counts(harvest);
    for (Hit& hit : harvest.hits) {
      const bool hurried = hit.hurried && hit.seen.symptom;
      Triage& triage = triages_[hit.backend];
      const Triage::Ruling ruling = triage.handle(std::move(hit), elapsed());
      result_.summary.count(ruling.result);
      if (hurried && ruling.result.status != Status::diverged) hurry = false;
      if (ruling.news) observer_.on_fault(*ruling.news);
      if (ruling.news && plan_.stop_at_first) return false;
    }
    Progress progress{.cases = result_.summary.cases, .elapsed = elapsed()};
    for (const Triage& triage : triages_) progress.findings += triage.fault_count();
    observer_.on_progress(progress);
    return true;
  }

  CampaignResult close(std::vector<BackendStatus> backends) {
    for (std::size_t i = 0; i < backends.size(); ++i) {
      std::ranges::move(triages_[i].results(), std::back_inserter(result_.findings));
      std::ranges::move(coverage_[i].rows(backends[i]), std::back_inserter(result_.coverage));
    }
    result_.backends = std::move(backends);
    return std::move(result_);
  }

 private:
  [[nodiscard]] Seconds elapsed() const { return Clock::now() - start_; }

  void add_counts(const Harvest& harvest) {
    result_.summary.add(harvest.summary);
    for (const auto& [axis, length] : harvest.reached)
      result_.reached[axis] = std::max(result_.reached[axis], length);
    for (std::size_t i = 0; i < coverage_.size(); ++i) coverage_[i].add(harvest.coverage[i]);
    for (std::size_t i = 0; i < result_.requirements.size(); ++i) {
      if (harvest.requirements[i].is_met()) result_.requirements[i] = harvest.requirements[i];
    }
    for (const Result& incident : harvest.failed_starts) {
      result_.summary.count(incident);
      if (std::ranges::count(result_.findings, incident.backend, &Result::backend) == 0)
        result_.findings.push_back(incident);
    }
  }

  const Plan& plan_;
  const Observer& observer_;
  const Clock::time_point start_ = Clock::now();
  CampaignResult result_;
  std::vector<Coverage> coverage_;
  std::deque<Triage> triages_;
};

}  // namespace

CampaignResult run_campaign(const Plan& plan, const Observer& observer) {
  const Deadline deadline(plan.time);
  const Generator generator(plan.seed, plan.profile, plan.suite);
  Ledger ledger(plan, generator, deadline, observer);
  std::atomic<bool> hurry = false;
  Scout first_scout(plan, generator, hurry);
  const std::vector<BackendStatus> backends = first_scout.backends();
  if (std::ranges::none_of(backends,
                           [](const BackendStatus& backend) { return backend.info.has_value(); }))
    return ledger.close(backends);

  ChunkQueue queue(plan, deadline);
  std::vector<std::future<void>> jobs;
  {
    const Closer closer(queue, 0);
    for (unsigned job = 0; job < plan.jobs; ++job) {
      jobs.push_back(std::async(std::launch::async, [&, job] {
        const Closer leaving(queue, 1);
        std::optional<Scout> own;
        queue.serve(job == 0 ? first_scout : own.emplace(plan, generator, hurry));
      }));
    }
    while (std::optional<Harvest> harvest = queue.take()) {
      if (!ledger.enter(*std::move(harvest), hurry)) break;
    }
  }
  for (std::future<void>& job : jobs) job.get();
  return ledger.close(backends);
}

}  // namespace ctc
