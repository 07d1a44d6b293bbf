// {{ banner }}
// What every entry point uses. This file has no device code.
#include "kernsmith/dispatch_impl.h"
#include "kernsmith/record_impl.h"
#include "kernsmith/status_impl.h"
#include "kernsmith/tuned_impl.h"

KS_EXPORT const char* {{ plan.name }}_last_error() { return ks::message; }

const char* ks::label(std::int32_t code) {
  switch (code) {
{%- for dtype in Dtype::all() %}
    case KS_{{ dtype.name()|upper }}: return "{{ dtype }}";
{%- endfor %}
{%- for (code, name) in plan.labels %}
    case {{ "{:#x}"|format(code) }}: return "{{ name }}";
{%- endfor %}
    default: return nullptr;
  }
}

