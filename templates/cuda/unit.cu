// {{ banner }}
{%- for (name, value) in unit.defines %}
#define {{ name }} {{ value }}
{%- endfor %}
{%- for header in unit.includes %}
#include "kernsmith/{{ header }}"
{%- endfor %}
#include "kernsmith/instance.h"
{% for definition in unit.definitions %}
{{ definition }}
{% endfor %}
static const ks::Arch kArchs[] = { {{- self::arch_list(unit.archs) -}} };
{% for instance in instances %}
{%- for request in instance.requests %}
// {{ request }}
{%- endfor %}
template __global__ void {{ instance.cpp }}({{ instance.parameters }});
extern "C" const ks::Instance {{ instance.symbol }} = {
    reinterpret_cast<const void*>(&{{ instance.cpp }}), kArchs};
{% endfor -%}
