// A warp's place in one of a Hopper block's rings of stages.
#pragma once

#include "hopper_instructions.cuh"

namespace ks::chaining {

template <int Which>
struct Cursor {
  const Ring& ring;
  int start;  // The block's shared memory starts here.
  int stage = 0;
  int phase = 0;  // This flips on each lap, as the parity of a barrier does.

  KS_DEVICE Cursor(const Params& params, int start) : ring(params.rings[Which]), start(start) {}

  KS_DEVICE Barrier& filled(int index) const {
    return *reinterpret_cast<Barrier*>(
        shared_at(start + 8 * (2 * Which * mm::kRingStages + index)));
  }

  KS_DEVICE Barrier& emptied(int index) const { return filled(mm::kRingStages + index); }

  KS_DEVICE void prepare(int readers) const {
    // CUTLASS asserts this, and any call in the kernel would make ptxas serialise its products.
    if (readers <= 0) __builtin_unreachable();
    KS_UNROLL
    for (int index = 0; index < mm::kRingStages; ++index) {
      filled(index).init(1);
      emptied(index).init(readers);
    }
    publish_barriers();
  }

  KS_DEVICE bool is_kept() const { return Which != kInputs && ring.is_kept; }
  KS_DEVICE int address() const { return start + ring.offset + stage * ring.stage_bytes; }

  KS_DEVICE void advance() {
    if (++stage < ring.stages) return;
    stage = 0;
    phase ^= 1;
  }

  KS_DEVICE void skip(std::uint32_t count) {
    const std::uint32_t laps = (stage + count) / ring.stages;
    phase ^= laps % 2;
    stage += count - laps * ring.stages;
  }

  // Waits until the stage may be loaded, and gives the barrier at which its `bytes` must arrive.
  KS_DEVICE std::uint64_t* claim(int bytes) const {
    Barrier& barrier = filled(is_kept() ? 0 : stage);
    if (!is_kept()) emptied(stage).wait(phase ^ 1);
    if (!is_kept() || stage == 0)
      barrier.arrive_and_expect_tx(is_kept() ? bytes * ring.stages : bytes);
    return reinterpret_cast<std::uint64_t*>(&barrier);
  }

  // The one barrier of a kept ring stays open, so it need only be passed at the start.
  KS_DEVICE void await_filled() const {
    if (!is_kept() || (stage | phase) == 0) filled(stage).wait(phase);
  }

  KS_DEVICE void release(int released, bool is_wanted = true) const {
    if (is_wanted && !is_kept() && threadIdx.x % 32 == 0) emptied(released).arrive();
  }
};

// Lets warpgroups that take tiles in turn start them in order. One that ran ahead could mistake an
// earlier lap of the ring for its own.
struct Turn {
  int barriers;
  int phase;

  KS_DEVICE Turn(int start, int group)
      : barriers(start + 8 * 2 * kRings * mm::kRingStages), phase(group == 0) {}

  KS_DEVICE Barrier& of(int group) const {
    return *reinterpret_cast<Barrier*>(shared_at(barriers + 8 * group));
  }

  KS_DEVICE void prepare(int groups) const {
    KS_UNROLL
    for (int group = 0; group < groups; ++group) of(group).init(4);
    publish_barriers();
  }

  KS_DEVICE void await(int group) {
    of(group).wait(phase);
    phase ^= 1;
  }

  KS_DEVICE void pass(int group, int groups) const {
    if (threadIdx.x % 32 == 0) of(group + 1 < groups ? group + 1 : 0).arrive();
  }
};

}  // namespace ks::chaining
