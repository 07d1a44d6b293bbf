// {{ banner }}
// The instantiations that lib{{ plan.name }} holds. Include this, and your code will not repeat them.
#pragma once
{% let defines = preamble.defines %}
{%- let includes = preamble.includes %}
{%- include "cuda/preamble.cu" %}
{%- for group in groups %}
{% if group.are_kernels %}
#ifdef __CUDACC__
{%- endif %}
{%- if let Some(namespace) = group.namespace %}
namespace {{ namespace }} {
{%- endif %}
{%- for line in group.lines %}
{{ line }}
{%- endfor %}
{%- if let Some(namespace) = group.namespace %}
}  // namespace {{ namespace }}
{%- endif %}
{%- if group.are_kernels %}
#endif
{%- endif %}
{%- endfor %}

