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
  static constexpr unsigned kMostThreads = 640;

  void run(std::function<void()> body) {
    body_ = std::move(body);
    running_ = this;
    for (release(0, blockDim.x); !all_are(kDone, 0, blockDim.x);) {
      // Changing the order makes a missing barrier show, whichever way its data flows.
      backwards_ = !backwards_;
      has_moved_ = false;
      for (unsigned turn = 0; turn < blockDim.x; turn += 32) {
        const unsigned first = backwards_ ? (blockDim.x - 1) / 32 * 32 - turn : turn;
        run_warp(first, std::min(blockDim.x - first, 32u));
      }
      // Some threads wait for what the others never do.
      if (!has_moved_) __builtin_trap();
      if (all_are(kAtBlockBarrier, 0, blockDim.x)) release(0, blockDim.x);
    }
  }

  static void wait_for_block() { wait(kAtBlockBarrier); }
  static void wait_for_warp() { wait(kAtWarpBarrier); }

  // Lets the other threads run until `holds` gives true.
  static void wait_until(const std::function<bool()>& holds) {
    if (holds()) return;
    running_->fibers_[threadIdx.x].awaited = &holds;
    wait(kWaiting);
  }

  static unsigned count_warp_barriers() { return running_->warp_barriers_[threadIdx.x / 32]; }

 private:
  static constexpr std::size_t kStackBytes = 1 << 16;

  enum State { kReady, kWaiting, kAtWarpBarrier, kAtBlockBarrier, kDone };

  struct Fiber {
    jmp_buf place;
    std::unique_ptr<char[]> stack;
    State state;
    const std::function<bool()>* awaited;
  };

  [[gnu::noinline]] static void wait(State state) {
    Fiber& fiber = running_->fibers_[threadIdx.x];
    fiber.state = state;
    if (_setjmp(fiber.place) == 0) _longjmp(running_->scheduler_, 1);
  }

  bool all_are(State state, unsigned first, unsigned count) const {
    return std::all_of(fibers_ + first, fibers_ + first + count,
                       [&](const Fiber& it) { return it.state == state; });
  }

  void release(unsigned first, unsigned count) {
    for (unsigned thread = first; thread < first + count; ++thread) fibers_[thread].state = kReady;
  }

  // A warp runs on until it must wait for another.
  void run_warp(unsigned first, unsigned count) {
    for (;; release(first, count), ++warp_barriers_[first / 32]) {
      for (unsigned lane = 0; lane < count; ++lane) {
        threadIdx = {first + (backwards_ ? count - 1 - lane : lane), 0, 0};
        Fiber& fiber = fibers_[threadIdx.x];
        if (fiber.state != kReady && (fiber.state != kWaiting || !(*fiber.awaited)())) continue;
        has_moved_ = true;
        resume(fiber);
      }
      if (!all_are(kAtWarpBarrier, first, count)) return;
    }
  }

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
    for (;; wait(kDone)) running_->body_();
  }

  static inline thread_local Fibers* running_;
  std::function<void()> body_;
  Fiber fibers_[kMostThreads];
  jmp_buf scheduler_;
  unsigned warp_barriers_[kMostThreads / 32] = {};
  bool backwards_ = false, has_moved_ = false;
};
