// Plans a call, and then launches it.
#pragma once

#include "../product/factors.h"
#include "queue.h"

namespace ks::cv {

// Sizes a call's workspace. `work(queue)` makes the call's launches, which this queue skips.
template <class Work>
ks_status measure(const Choice& choice, const mm::Detail& detail, const Work& work,
                  std::size_t* bytes) {
  Queue queue{choice, detail, nullptr, mm::count_multiprocessors(choice.device)};
  KS_TRY(work(queue));
  *bytes = queue.most_used;
  return KS_OK;
}

template <class Work>
ks_status run(const Choice& choice, const mm::Detail& detail, const mm::Regions& regions,
              const Work& work, const Instance* copier, Workspace workspace, ks_stream stream) {
  if (regions.out.data == nullptr) return KS_OK;
  std::size_t bytes = 0;
  KS_TRY(measure(choice, detail, work, &bytes));
  KS_TRY(regions.check_workspace(workspace, bytes));
  KS_TRY(mm::load_kernel(choice, detail));
  Queue queue{choice, detail,
              copier, mm::count_multiprocessors(choice.device),
              true,   static_cast<char*>(workspace.data),
              stream};
  return work(queue);
}

}  // namespace ks::cv
