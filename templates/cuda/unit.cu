// {{ banner }}
{%- for (name, value) in unit.compilation.defines %}
#define {{ name }} {{ value }}
{%- endfor %}
{%- for header in unit.compilation.includes %}
#include {{ header }}
{%- endfor %}
#include "kernsmith/instance.h"
{% for definition in unit.definitions %}
{{ definition }}
{% endfor %}
static const ks::Arch kArchs[] = { {{- self::arch_list(unit.compilation.archs) -}} };
{% for instance in instances %}
{%- for request in instance.requests %}
// {{ request }}
{%- endfor %}
{{ instance.definition }}
extern "C" const ks::Instance {{ instance.symbol }} = {
    reinterpret_cast<const void*>({{ instance.address.as_deref().unwrap_or_default() }}), kArchs};
{% endfor -%}
