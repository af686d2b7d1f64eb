#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace weir {

/// The memory that the state caches of one worker share. Thread-safe.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::int64_t bytes) : limit_(bytes) {}

  /// One cache's part in it. Not thread-safe.
  class Account {
   public:
    explicit Account(std::shared_ptr<MemoryBudget> budget) : budget_(std::move(budget)) { ++budget_->accounts_; }
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;
    ~Account() {
      Set(0);
      --budget_->accounts_;
    }

    void Set(std::int64_t bytes) {
      budget_->used_ += bytes - bytes_;
      bytes_ = bytes;
    }

    /// How much of the budget is in use, or 0 if `freeable` bytes are too little of a fair share to be worth freeing.
    double Pressure(std::int64_t freeable) const {
      if (freeable * 2 * budget_->accounts_ < budget_->limit_) return 0;
      return static_cast<double>(budget_->used_) / static_cast<double>(budget_->limit_);
    }

   private:
    std::shared_ptr<MemoryBudget> budget_;
    std::int64_t bytes_ = 0;
  };

 private:
  const std::int64_t limit_;
  std::atomic<std::int64_t> used_ = 0;
  std::atomic<std::int64_t> accounts_ = 0;
};

}  // namespace weir
