// Runs the threads of a block in turn, each as far as its next barrier.
#pragma once

#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <functional>
#include <memory>

#include "device.h"

// `setcontext` makes a system call, so it only starts a fiber. Later switches are jumps.
class Fibers {
 public:
  static constexpr unsigned kMostThreads = 256;

  void run(std::function<void()> body) {
    body_ = std::move(body);
    running_ = this;
    for (done_ = 0; done_ == 0;) {
      // Changing the order makes a missing barrier show, whichever way its data flows.
      backwards_ = !backwards_;
      for (unsigned turn = 0; turn < blockDim.x; turn += 32) {
        // A warp runs on until its lanes end, or all reach a barrier of the block.
        for (at_warp_barrier_ = 1; at_warp_barrier_ != 0;) {
          at_warp_barrier_ = 0;
          const unsigned first = backwards_ ? (blockDim.x - 1) / 32 * 32 - turn : turn;
          const unsigned count = std::min(blockDim.x - first, 32u);
          for (unsigned lane = 0; lane < count; ++lane) {
            threadIdx = {first + (backwards_ ? count - 1 - lane : lane), 0, 0};
            resume(fibers_[threadIdx.x]);
          }
          if (at_warp_barrier_ != 0 && at_warp_barrier_ != count) __builtin_trap();
          ++warp_barriers_;
        }
      }
      // Some threads wait at a barrier that the others never reach.
      if (done_ != 0 && done_ != blockDim.x) __builtin_trap();
    }
  }

  [[gnu::noinline]] static void wait() {
    if (_setjmp(running_->fibers_[threadIdx.x].place) == 0) _longjmp(running_->scheduler_, 1);
  }

  static void wait_for_warp() {
    ++running_->at_warp_barrier_;
    wait();
  }

  static unsigned count_warp_barriers() { return running_->warp_barriers_; }

 private:
  static constexpr std::size_t kStackBytes = 1 << 16;

  struct Fiber {
    jmp_buf place;
    std::unique_ptr<char[]> stack;
  };

  [[gnu::noinline]] void resume(Fiber& fiber) {
    if (_setjmp(scheduler_) != 0) return;
    if (fiber.stack != nullptr) _longjmp(fiber.place, 1);
    fiber.stack.reset(new char[kStackBytes]);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {fiber.stack.get(), 0, kStackBytes};
    makecontext(&context, work, 0);
    setcontext(&context);
  }

  static void work() {
    for (;; wait()) {
      running_->body_();
      ++running_->done_;
    }
  }

  static inline thread_local Fibers* running_;
  std::function<void()> body_;
  Fiber fibers_[kMostThreads];
  jmp_buf scheduler_;
  unsigned done_ = 0, at_warp_barrier_ = 0, warp_barriers_ = 0;
  bool backwards_ = false;
};
