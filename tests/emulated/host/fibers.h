// Runs the threads of a block in turn, each as far as its next barrier.
#pragma once

#include <ucontext.h>

#include <functional>
#include <memory>
#include <vector>

#include "device.h"

class Fibers {
 public:
  void run(unsigned threads, std::function<void()> body) {
    body_ = std::move(body);
    fibers_.resize(threads);
    running_ = this;
    for (Fiber& fiber : fibers_) {
      getcontext(&fiber.context);
      fiber.context.uc_stack = {fiber.stack.get(), 0, kStackBytes};
      fiber.context.uc_link = &scheduler_;
      fiber.is_done = false;
      makecontext(&fiber.context, start, 0);
    }
    for (unsigned done = 0; done == 0;) {
      // Changing the order makes a missing barrier show, whichever way its data flows.
      backwards_ = !backwards_;
      for (unsigned turn = 0; turn < threads; ++turn) {
        threadIdx = {backwards_ ? threads - 1 - turn : turn, 0, 0};
        swapcontext(&scheduler_, &fibers_[threadIdx.x].context);
        done += fibers_[threadIdx.x].is_done;
      }
      // Some threads wait at a barrier that the others never reach.
      if (done != 0 && done != threads) __builtin_trap();
    }
  }

  static void wait() {
    swapcontext(&running_->fibers_[threadIdx.x].context, &running_->scheduler_);
  }

 private:
  static constexpr std::size_t kStackBytes = 1 << 16;

  struct Fiber {
    ucontext_t context;
    std::unique_ptr<char[]> stack{new char[kStackBytes]};
    bool is_done;
  };

  static void start() {
    running_->body_();
    running_->fibers_[threadIdx.x].is_done = true;
  }

  static inline thread_local Fibers* running_;
  std::function<void()> body_;
  std::vector<Fiber> fibers_;
  ucontext_t scheduler_;
  bool backwards_ = false;
};
