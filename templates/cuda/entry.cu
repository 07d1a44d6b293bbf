// {{ banner }}
// The entry points of `{{ entry.kernel }}`. This file has no device code.
#include "kernsmith/{{ entry.dispatch.header }}"
{% for symbol in symbols %}
extern "C" const ks::Instance {{ symbol }};
{%- endfor %}

namespace {

const char* const kKeyNames[] = { {%- for key in entry.dispatch.keys %}"{{ key.name }}"{% if !loop.last %}, {% endif %}{% endfor -%} };

// Each list ends with an unused element, since C++ has no empty arrays.
const std::int32_t kKeys[] = {
{%- for route in entry.routes %}
   {% for key in route.keys %} {{ key.c }},{% endfor %}
{%- endfor %}
    0};

const ks::Arch kArchs[] = {
{%- for archs in arch_lists.keys() %}
    {{ self::arch_list(archs) }},
{%- endfor %}
    {}};

const ks::Route kRoutes[] = {
{%- for route in entry.routes %}
    {&{{ plan.instances[route.instance].symbol }}, {{ arch_lists[route.archs.as_slice()] }}},
{%- endfor %}
    {}};

const {{ entry.dispatch.detail_type }} kDetails[] = {
{%- for route in entry.routes %}
    {{ route.detail }},
{%- endfor %}
    {}};

const ks::Table kTable = {
    "{{ entry.symbol }}", kKeyNames, {{ entry.dispatch.keys.len() }}, kKeys, kArchs, kRoutes, {{ entry.routes.len() }}};

}  // namespace

KS_EXPORT ks_status {{ entry.symbol }}(
{%- include "c/parameters.h" %}
    [[maybe_unused]] void* workspace, [[maybe_unused]] size_t workspace_bytes, ks_stream stream) {
{%- include "cuda/choose.cu" %}
  return {{ entry.dispatch.launch }};
}

KS_EXPORT ks_status {{ entry.signature.workspace_symbol().unwrap_or_default() }}(
{%- include "c/parameters.h" %}
    size_t* workspace_bytes) {
  if (workspace_bytes == nullptr) return ks::fail(KS_INVALID_ARGUMENT, "`workspace_bytes` is null");
{%- include "cuda/choose.cu" %}
  return {{ entry.dispatch.workspace }};
}

