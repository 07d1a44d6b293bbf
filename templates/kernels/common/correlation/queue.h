// The launches of one call, and the workspace that they share.
//
// A call is planned twice. The first pass launches nothing, and only checks the call and sizes its
// workspace. The same pass estimates its time, by which a route is chosen.
#pragma once

#include "../product/division.h"
#include "copy_launch.h"

namespace ks::cv {

using mm::kLaunchCycles;

struct Queue {
  const Choice& choice;
  const mm::Detail& detail;
  const Instance* copier;
  int multiprocessors;
  bool launches = false;
  char* workspace = nullptr;
  ks_stream stream = nullptr;
  // A call makes do with this much of the workspace where it can.
  std::int64_t room = INT64_MAX;
  bool may_store_parts = true;
  // The call has this many correlations that can run at the same time, and has launched one of
  // them.
  int concurrent = 1;
  bool follows_another = false;
  std::int64_t kept = 0;  // This much of the workspace serves all the correlations.
  std::int64_t used = 0;
  std::int64_t most_used = 0;
  double cycles = 0;
  // The benchmark that fits the timings chooses in the launcher's place.
  mm::Cheapest (*divider)(const mm::Job&, const mm::Detail&) = mm::divide;

  std::int64_t room_for_parts() const {
    return may_store_parts ? std::max<std::int64_t>(room - used - mm::kBufferAlignment, 0) : 0;
  }

  // Chooses how to divide a product, and counts its time.
  mm::Division divide(mm::Job& job) {
    // Parts never take more than this, so larger rooms share one remembered answer.
    constexpr std::int64_t kAmpleRoom = 1 << 28;
    job.room = concurrent > 1 ? 0 : std::min(room_for_parts(), kAmpleRoom);
    job.multiprocessors = std::max(multiprocessors / concurrent, mm::kLargestCluster);
    const mm::Cheapest cheapest = divider(job, detail);
    cycles += kLaunchCycles + cheapest.cycles / concurrent;
    return cheapest.division;
  }

  char* reserve(std::int64_t bytes) {
    const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(workspace) + used;
    used += round_up(bytes, mm::kBufferAlignment);
    most_used = std::max(most_used, used);
    return reinterpret_cast<char*>(start);
  }

  // Gives `view` dense rows in the workspace, which are aligned unless `is_tight` is set.
  void place(View& view, bool is_tight = false) {
    std::int64_t stride = 8 * (is_tight ? view.row_bytes() : mm::padded_pitch(view.row_bytes()));
    view.set(kChannel, view.extents[kChannel], view.bits);
    for (int axis = kWidth; axis >= kGroup; --axis) {
      view.set(axis, view.extents[axis], stride);
      stride *= view.extents[axis];
    }
    view.plane_stride = view.is_split ? stride : 0;
    view.first_bit = 0;
    view.data = reserve((stride + view.plane_stride) / 8);
  }

  ks_status copy(const View& from, const View& to, const Window& window = single_tap()) {
    if (!from.is_split) {
      CopyParams params{};
      KS_TRY(plan_copy(from, to, window, params));
      // A chunk takes longer if it is gathered from single elements, and much longer if it is
      // stored that way. These factors were fitted on Hopper.
      const double factor = (params.loads_chunks ? 0.8 : 1.3) + (params.stores_chunks ? 0 : 4.9);
      cycles += kLaunchCycles + mm::estimate_copy(16.0 * params.threads * factor);
      return launches ? launch_copy(copier, params, stream) : KS_OK;
    }
    // A split source is copied one plane at a time, either to a plane or to one byte of each i16.
    View planes = to;
    if (!to.is_split) {
      planes.bits = 8;
      planes.advance(8);
      planes.plane_stride = -8;
    }
    KS_TRY(copy(from.plane(0), planes.plane(0), window));
    return copy(from.plane(1), planes.plane(1), window);
  }
};

}  // namespace ks::cv
