// Plans a call, and then launches it.
#pragma once

#include "../product/factors.h"
#include "queue.h"

namespace ks::cv {

// Gives a queue that launches nothing.
inline Queue planning_queue(const Choice& choice, const mm::Detail& detail) {
  return {choice, detail, nullptr, mm::count_multiprocessors(choice.device)};
}

// Sizes a call's workspace. `work(queue)` makes the call's launches, which this queue skips.
template <class Work>
ks_status measure(Queue queue, const Work& work, std::size_t* bytes, double* cycles = nullptr) {
  KS_TRY(work(queue));
  if (cycles != nullptr) *cycles = queue.cycles;
  *bytes = queue.most_used;
  return KS_OK;
}

template <class Regions, class Work>
ks_status run(const Choice& choice, const mm::Detail& detail, const Regions& regions,
              const Work& work, const Instance* copier, Workspace workspace, ks_stream stream) {
  if (regions.out.data == nullptr) return KS_OK;
  Queue queue = planning_queue(choice, detail);
  std::size_t bytes = 0;
  KS_TRY(measure(queue, work, &bytes));
  // Most parts only make a call faster, so a workspace that has no room for them gets none.
  if (bytes > (workspace.data != nullptr ? workspace.bytes : 0)) {
    queue.may_store_parts = false;
    KS_TRY(measure(queue, work, &bytes));
  }
  KS_TRY(regions.check_workspace(workspace, bytes));
  KS_TRY(mm::load_kernel(choice, detail));
  queue.copier = copier;
  queue.launches = true;
  queue.workspace = static_cast<char*>(workspace.data);
  queue.stream = stream;
  return work(queue);
}

}  // namespace ks::cv
