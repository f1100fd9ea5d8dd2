#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

namespace ctc {

// A lock that threads get in the order in which they queued, which may be long before they wait.
class Turns {
 public:
  // A place in the queue, and then the lock. Either is given up when this ends.
  class Turn {
   public:
    explicit Turn(Turns& turns) : turns_(turns) {
      const std::lock_guard lock(turns_.mutex_);
      turns_.queue_.push_back(this);
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      const std::lock_guard lock(turns_.mutex_);
      std::erase(turns_.queue_, this);
      turns_.changed_.notify_all();
    }

    [[nodiscard]] bool has_come() const { return has_come_; }
    void wait() {
      if (has_come_) return;
      std::unique_lock lock(turns_.mutex_);
      turns_.changed_.wait(lock, [&] { return turns_.queue_.front() == this; });
      has_come_ = true;
    }

   private:
    Turns& turns_;
    bool has_come_ = false;
  };

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<const Turn*> queue_;
};

}  // namespace ctc
