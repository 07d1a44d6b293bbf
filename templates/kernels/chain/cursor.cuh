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

}  // namespace ks::chaining
