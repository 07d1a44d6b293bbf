// {{ banner }}
// Alone in its file, so that only a program that calls it links every unit. No device code.
#include "kernsmith/dispatch.h"
{% for symbol in symbols %}
extern "C" const ks::Instance {{ symbol }};
{%- endfor %}

KS_EXPORT ks_status {{ plan.name }}_prepare() {
  static const ks::Instance* const kInstances[] = {
{%- for symbol in symbols %}
      &{{ symbol }},
{%- endfor %}
      nullptr};
  return ks::prepare(kInstances, {{ symbols.len() }});
}

