// Logs which instances ran, to the file that KERNSMITH_RECORD names.
#pragma once

#include "dispatch.h"

namespace ks {

// Nonzero until the first call has found the variable unset.
extern int recording KS_SHARED(recording);

inline bool may_record() {
  return __builtin_expect(__atomic_load_n(&recording, __ATOMIC_RELAXED) != 0, 0);
}

// A call's sizes, as the fields of one of its kernel's `problems`, in JSON.
struct Sizes {
  Sizes() { text[0] = '\0'; }

  void integer(const char* name, std::int64_t value) KS_SHARED(add_integer);
  void truth(const char* name, bool value) KS_SHARED(add_truth);
  void real(const char* name, double value) KS_SHARED(add_real);
  void list(const char* name, const std::int32_t* values, int count) KS_SHARED(add_list);
  // Without its first `skipped` axes.
  void shape(const char* name, const ks_tensor* tensor, int skipped = 0) KS_SHARED(add_shape);

  char text[1024];
  // An empty call is no problem to time, though its instance is needed.
  bool is_problem = true;
  // A template's rules made the choice, though a tuning file may have it for other sizes.
  bool is_by_rules = false;
};

// Counts a call that succeeded.
[[gnu::cold]] void record(const Table& table, const Choice& choice, const Sizes& sizes)
    KS_SHARED(record);

// The same for a function that takes no route, such as `pack`.
[[gnu::cold]] void record_function(const Table& table, const char* name) KS_SHARED(record_function);

}  // namespace ks
