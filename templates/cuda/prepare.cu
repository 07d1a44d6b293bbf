// {{ banner }}
// Alone in its file, so that only a program that calls it links every unit. No device code.
#include "kernsmith/dispatch.h"
{% for instance in plan.instances %}
extern "C" const ks::Instance {{ instance.symbol }};
{%- endfor %}

KS_EXPORT ks_status {{ plan.name }}_prepare() {
  static const ks::Instance* const kInstances[] = {
{%- for instance in plan.instances %}
      &{{ instance.symbol }},
{%- endfor %}
      nullptr};
  return ks::prepare(kInstances, {{ plan.instances.len() }});
}

