// The definitions behind record.h. One object of a library includes this.
#pragma once

#include <cstdarg>

#include "dispatch_impl.h"
#include "record.h"
#include "tuned.h"
#include "usage_file.h"

namespace ks {

int recording = 1;

namespace {

// Appends to `text`, and gives false if the result did not fit.
template <std::size_t kRoom>
[[gnu::format(printf, 2, 3)]] bool extend(char (&text)[kRoom], const char* format, ...) {
  const std::size_t used = std::strlen(text);
  va_list arguments;
  va_start(arguments, format);
  const std::size_t wanted = std::vsnprintf(text + used, kRoom - used, format, arguments);
  va_end(arguments);
  return used + wanted < kRoom;
}

void add_field(Sizes& sizes, const char* name, const char* value) {
  sizes.is_problem &= extend(sizes.text, "%s\"%s\":%s", sizes.text[0] ? "," : "", name, value);
}

template <class Integer>
void add_list(Sizes& sizes, const char* name, const Integer* values, int count) {
  add_field(sizes, name, "[");
  for (int index = 0; index < count; ++index) {
    extend(sizes.text, "%s%" PRId64, index > 0 ? "," : "", std::int64_t{values[index]});
  }
  sizes.is_problem &= extend(sizes.text, "]");
}

using Line = char[UsageFile::kLongestLine];

void add_key(Line& line, const char* separator, Key key, std::int64_t value) {
  if (key.kind == Key::kInt) {
    extend(line, "%s%s=%" PRId64, separator, key.name, value);
  } else {
    const char* truth = value != 0 ? "true" : "false";
    extend(line, "%s%s=%s", separator, key.name, key.kind == Key::kBool ? truth : label(value));
  }
}

void start_line(Line& line, const Table& table) {
  line[0] = '\0';
  // An entry point is called LIBRARY_KERNEL, and the request has only the kernel's name.
  extend(line, "{\"version\":1,\"library\":\"" KS_LIBRARY "\",\"request\":\"%s",
         table.entry + sizeof KS_LIBRARY);
}

UsageFile usage_file;

bool is_recording() {
  if (usage_file.is_named()) return true;
  __atomic_store_n(&recording, 0, __ATOMIC_RELAXED);
  return false;
}

[[gnu::destructor]] void write_last_counts() { usage_file.flush(); }

}  // namespace

void Sizes::integer(const char* name, std::int64_t value) {
  char digits[24] = "";
  extend(digits, "%" PRId64, value);
  add_field(*this, name, digits);
}

void Sizes::truth(const char* name, bool value) {
  add_field(*this, name, value ? "true" : "false");
}

void Sizes::real(const char* name, double value) {
  is_problem &= __builtin_isfinite(value) != 0;
  // printf's decimal point depends on the locale, so the 17 digits are written as an integer with
  // an exponent.
  char printed[40] = "", digits[40] = "";
  extend(printed, "%.16e", is_problem ? value : 0.0);
  const char* exponent = std::strchr(printed, 'e');
  for (const char* at = printed; at < exponent; ++at) {
    const bool is_leading_zero = *at == '0' && value == 0 && at + 1 < exponent;
    if (!is_leading_zero && (*at == '-' || (*at >= '0' && *at <= '9'))) extend(digits, "%c", *at);
  }
  extend(digits, "e%d", std::atoi(exponent + 1) - 16);
  add_field(*this, name, digits);
}

void Sizes::list(const char* name, const std::int32_t* values, int count) {
  add_list(*this, name, values, count);
}

void Sizes::shape(const char* name, const ks_tensor* tensor, int skipped) {
  add_list(*this, name, tensor->shape + skipped, tensor->ndim - skipped);
  for (int axis = 0; axis < tensor->ndim; ++axis) is_problem &= tensor->shape[axis] > 0;
}

void record(const Table& table, const Choice& choice, const Sizes& sizes) {
  if (!is_recording()) return;
  Line line;
  start_line(line, table);
  const std::int64_t* keys = keys_of(table, choice.route);
  for (int key = 0; key < table.key_count; ++key) {
    add_key(line, key == table.decisive ? "\",\"choice\":\"" : "/", table.keys[key], keys[key]);
  }
  extend(line, "\",\"sm\":%d", choice.device.sm);
  // A tuned choice is marked, since a build without the tuning file follows the rules, which might
  // choose otherwise.
  if (table.tuning != nullptr && !sizes.is_by_rules &&
      tuned_distance(table, choice.route, choice.device, table.tuning->sizes) != kNotTuned) {
    extend(line, ",\"tuned\":true");
  }
  const std::size_t without_problem = std::strlen(line);
  if (!sizes.is_problem || !sizes.text[0] || !extend(line, ",\"problem\":{%s}", sizes.text)) {
    line[without_problem] = '\0';
  }
  usage_file.count(line, without_problem);
}

void record_function(const Table& table, const char* name) {
  if (!is_recording()) return;
  Line line;
  start_line(line, table);
  extend(line, "/%s\"", name);
  usage_file.count(line, std::strlen(line));
}

}  // namespace ks
