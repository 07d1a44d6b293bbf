// Logs which instances ran, to the file that KERNSMITH_RECORD names.
#pragma once

#include "dispatch.h"

namespace ks {

// This is nonzero until the first call has found that KERNSMITH_RECORD is not set.
extern int recording KS_SHARED(recording);

inline bool may_record() {
  return __builtin_expect(__atomic_load_n(&recording, __ATOMIC_RELAXED) != 0, 0);
}

// Collects a call's sizes as JSON, in the fields that one of its kernel's `problems` would have.
struct Sizes {
  Sizes() { text[0] = '\0'; }

  void integer(const char* name, std::int64_t value) KS_SHARED(add_integer);
  void truth(const char* name, bool value) KS_SHARED(add_truth);
  void real(const char* name, double value) KS_SHARED(add_real);
  void list(const char* name, const std::int32_t* values, int count) KS_SHARED(add_list);
  // Adds the tensor's shape without its first `skipped` axes.
  void shape(const char* name, const ks_tensor* tensor, int skipped = 0) KS_SHARED(add_shape);

  char text[1024];
  // This is false if the sizes are not worth timing, as for an empty call. The call's instance is
  // still recorded as needed.
  bool is_problem = true;
  // A template's `prefer` rules made the choice, though a tuning file may have the same choice for
  // other sizes.
  bool is_by_rules = false;
};

// Counts a call that succeeded.
[[gnu::cold]] void record(const Table& table, const Choice& choice, const Sizes& sizes)
    KS_SHARED(record);

// Counts a call of a function that takes no route, such as `pack`.
[[gnu::cold]] void record_function(const Table& table, const char* name) KS_SHARED(record_function);

}  // namespace ks
