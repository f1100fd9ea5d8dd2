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
      if (closed_ || handed_out_ * size_ >= cases_ ||
          (handed_out_ > 0 && Clock::now() >= deadline_))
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

void add_harvest(const Harvest& harvest, CampaignResult& result) {
  result.summary.add(harvest.summary);
  for (const auto& [axis, length] : harvest.reached)
    result.reached[axis] = std::max(result.reached[axis], length);
  for (std::size_t i = 0; i < result.requirements.size(); ++i) {
    if (harvest.requirements[i].is_met()) result.requirements[i] = harvest.requirements[i];
  }
}

}  // namespace

CampaignResult run_campaign(const Plan& plan, const std::function<void(const Result&)>& announce) {
  const Clock::time_point start = Clock::now();
  const Deadline deadline =
      plan.time ? start + std::chrono::duration_cast<Clock::duration>(*plan.time) : Deadline::max();
  const Generator generator(plan.seed, plan.profile, plan.suite);
  std::atomic<bool> hurry = false;
  Scout first_scout(plan, generator, hurry);
  CampaignResult result{.backends = first_scout.backends(), .requirements = plan.requirements};
  if (std::ranges::none_of(result.backends,
                           [](const BackendStatus& backend) { return backend.info.has_value(); }))
    return result;
  std::deque<Triage> triages;
  for (const BackendSpec& spec : plan.backends)
    triages.emplace_back(plan, generator, spec, deadline);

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
    bool stop = false;
    while (std::optional<Harvest> harvest = stop ? std::nullopt : queue.take()) {
      add_harvest(*harvest, result);
      for (auto hit = harvest->hits.begin(); hit != harvest->hits.end() && !stop; ++hit) {
        const bool hurried = hit->hurried && hit->seen.symptom;
        const Triage::Ruling ruling =
            triages[hit->backend].handle(std::move(*hit), Clock::now() - start);
        result.summary.count(ruling.result);
        if (hurried && ruling.result.status != Status::diverged) hurry = false;
        if (ruling.news) announce(*ruling.news);
        stop = plan.stop_at_first && ruling.news;
      }
    }
  }
  for (std::future<void>& job : jobs) job.get();
  for (const Triage& triage : triages)
    std::ranges::move(triage.results(), std::back_inserter(result.findings));
  return result;
}

}  // namespace ctc
