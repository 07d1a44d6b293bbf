// {{ banner }}
{%- let defines = unit.compilation.defines %}
{%- let includes = unit.compilation.includes %}
{%- include "cuda/preamble.cu" %}
{%- for definition in unit.definitions %}

{{ definition }}
{%- endfor %}
{%- if has_addresses %}

static const ks::Arch ks_archs[] = { {{- self::arch_list(unit.compilation.archs) -}} };
{%- endif %}
