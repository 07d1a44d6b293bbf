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
