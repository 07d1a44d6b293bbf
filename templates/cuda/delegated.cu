KS_EXPORT ks_status {{ entry.symbol }}(
{%- include "c/parameters.h" %}
    [[maybe_unused]] void* workspace, [[maybe_unused]] size_t workspace_bytes, ks_stream stream) {
{%- include "cuda/choose.cu" %}
  KS_TRY({{ launch }});
  if (ks::may_record()) {
{%- let choice = "choice" %}
{% include "cuda/record.cu" %}
  }
  return KS_OK;
}

KS_EXPORT ks_status {{ entry.signature.workspace_symbol().unwrap_or_default() }}(
{%- include "c/parameters.h" %}
    size_t* workspace_bytes) {
  KS_TRY(ks::check_result("workspace_bytes", workspace_bytes));
{%- include "cuda/choose.cu" %}
  return {{ workspace }};
}
{%- if let Some(packed_symbol) = entry.packed_symbol %}

// For `verify`, `bench` and `tune`. `ks_values` has the address of each param and arg. Without
// `ks_launch`, it only sets `*workspace_bytes`.
KS_EXPORT ks_status {{ packed_symbol }}(
    const void* const* ks_values, void* workspace, size_t* workspace_bytes, ks_stream stream,
    bool ks_launch) {
{%- include "cuda/unpack.cu" %}
{%- let passed %}{% for (_, name) in parameters %}{{ name }}, {% endfor %}{% endlet %}
  return ks_launch ? {{ entry.symbol }}({{ passed }}workspace, *workspace_bytes, stream)
                   : {{ entry.signature.workspace_symbol().unwrap_or_default() }}({{ passed }}workspace_bytes);
}
{%- endif %}
{%- for extra in entry.signature.extras() %}

KS_EXPORT ks_status {{ extra.symbol }}({{ extra.parameters }}) {
{%- if extra.doc.is_some() %}
  KS_TRY({{ extra.result }});
  if (ks::may_record()) ks::record_function(ks_entry::kTable, "{{ extra.name }}");
  return KS_OK;
{%- else %}
  return {{ extra.result }};
{%- endif %}
}
{%- endfor %}
