// Works out the shapes and dtypes of a call's outputs.
//
// A family has one function that gives its shapes. A call compares its outputs with the result,
// and NAME_KERNEL_outputs returns it. Only the latter may also ask for each extent's formula.
#pragma once

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <iterator>

#include "region.h"

namespace ks {

struct Extent {
  std::int64_t value;
  const char* formula;
};

constexpr Extent kFromData{KS_FROM_DATA, "?"};

inline void add_axis(ks_output& shape, Extent extent) {
  shape.formulas[shape.ndim] = extent.formula;
  shape.shape[shape.ndim++] = extent.value;
}

// Writes formulas into the caller's text. Without a text, it only computes values.
class Formulas {
 public:
  Formulas() = default;
  Formulas(char* text, std::size_t bytes) : next_(text), room_(bytes) {}

  // `parts` are the arguments of a printf `format`.
  template <class... Parts>
  Extent make(std::int64_t value, const char* format, Parts... parts) {
    return {value, next_ == nullptr ? nullptr : write(format, parts...)};
  }

  Extent constant(std::int64_t value) { return make(value, "%" PRId64, value); }

  Extent extent(Argument argument, int axis) {
    return make(argument.tensor->shape[axis], "%s.shape[%d]", argument.name, axis);
  }

  // Adds the axes of `argument` from `first` up to, but not including, `end`.
  void add_axes(ks_output& shape, Argument argument, int first, int end) {
    for (int axis = first; axis < end; ++axis) add_axis(shape, extent(argument, axis));
  }

  // The two must be equal, or one of them 1.
  Extent broadcast(Extent a, Extent b) {
    return make(a.value == 1 ? b.value : a.value, "broadcast(%s, %s)", a.formula, b.formula);
  }

  ks_status status() const {
    return is_full_ ? fail(KS_INVALID_ARGUMENT, "the formulas do not fit; give `ks_text` more room")
                    : KS_OK;
  }

 private:
  [[gnu::cold]] const char* write(const char* format, ...) {
    va_list parts;
    va_start(parts, format);
    const std::size_t bytes = std::vsnprintf(next_, room_, format, parts) + 1;
    va_end(parts);
    is_full_ |= bytes > room_;
    if (is_full_) return "";
    room_ -= bytes;
    next_ += bytes;
    return next_ - bytes;
  }

  char* next_ = nullptr;
  std::size_t room_ = 0;
  bool is_full_ = false;
};

// A null `argument` passes. `why` finishes the message.
inline ks_status check_shape(Argument argument, const ks_output& shape, const char* why) {
  return check_shape(argument, shape.ndim, shape.shape, why);
}

// One call of NAME_KERNEL_outputs.
struct OutputQuery {
  // No kernel has more params than leave room for two dtypes here.
  static constexpr int kMostKeys = 8;

  // The caller wants the first output in this dtype, or with 0 in the default.
  ks_dtype wanted;
  ks_output* outputs;
  Formulas formulas;
  const Table* table = nullptr;
  // This is the array of the family's `Detail`, which has one for each route.
  const void* details = nullptr;
  // Each row has the params, the inputs' dtype and an output's. The default output comes first.
  const std::int32_t* dtypes = nullptr;
  std::size_t rows = 0;
  int param_count = 0;
  // These start with the call's params.
  std::int64_t keys[kMostKeys] = {};

  // `first_output` is the call's own tensor, which may be null.
  ks_status start(int output_count, const ks_tensor* first_output) {
    KS_TRY(check_result("ks_outputs", outputs));
    if (wanted == 0 && first_output != nullptr) wanted = first_output->dtype;
    std::fill_n(outputs, output_count, ks_output{});
    return KS_OK;
  }

  // Gives `output`, or with 0 the default, if the spec has it for these inputs. Otherwise gives 0.
  ks_dtype find_dtype(ks_dtype input, ks_dtype output) const {
    for (std::size_t row = 0; row < rows; ++row) {
      const std::int32_t* values = dtypes + row * (param_count + 2);
      if (values[param_count] != input || !std::equal(keys, keys + param_count, values)) continue;
      if (output == 0 || output == values[param_count + 1]) return values[param_count + 1];
    }
    return 0;
  }

  // Gives the first route that has the params and `input`, or the number of routes if trimming has
  // left none. The table's keys must start with those.
  std::size_t find_route(ks_dtype input) const {
    std::size_t route = 0;
    for (; route < table->route_count; ++route) {
      const std::int64_t* values = table->values + route * table->key_count;
      if (values[param_count] == input && std::equal(keys, keys + param_count, values)) break;
    }
    return route;
  }

  // Sets the first output's dtype. The table's keys must be the params, the inputs' dtype, and
  // perhaps the output's.
  ks_status choose_dtype(ks_dtype input) {
    outputs[0].dtype = find_dtype(input, wanted);
    if (outputs[0].dtype != 0) return KS_OK;
    const bool has_choice = table->key_count > param_count + 1;
    if (const ks_dtype only = has_choice ? 0 : find_dtype(input, 0)) {
      return fail(KS_INVALID_DTYPE, "this operation on %s gives %s, not %s", dtype_name(input),
                  dtype_name(only), dtype_name(wanted));
    }
    keys[param_count] = input;
    keys[param_count + 1] = wanted;
    return not_built(*table, keys, param_count + 1 + (has_choice && wanted != 0));
  }
};

}  // namespace ks
