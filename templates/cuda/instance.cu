{%- for request in instance.requests -%}
// {{ self::doc_safe(request) }}
{% endfor -%}
{%- if let Some(namespace) = instance.namespace -%}
namespace {{ namespace }} {
{% endif -%}
{%- for check in instance.checks if is_called -%}
{{ check }}
{% endfor -%}
{{ instance.definition }}
{%- if let Some(address) = instance.address && is_called %}
extern "C" const ::ks::Instance {{ instance.symbol }} = {
{%- match address %}
{%- when Address::Kernel(kernel) %}
    reinterpret_cast<const void*>({{ kernel }}), ks_archs, nullptr
{%- when Address::Launcher(launcher) %}
    nullptr, ks_archs, {{ launcher }}
{%- endmatch %}
{%- if !instance.checks.is_empty() %},
    ::ks::kAlignments<decltype({{ instance.cpp }})>
{%- endif %}};
{%- endif %}
{%- if let Some(namespace) = instance.namespace %}
}  // namespace {{ namespace }}
{%- endif %}
