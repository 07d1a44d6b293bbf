{%- if let Some(namespace) = namespace -%}
namespace {{ namespace }} {
{% endif -%}
static ks_status ks_run(
{%- for (c_type, name) in locals(names) %}
    [[maybe_unused]] {{ c_type }} {{ name }},
{%- endfor %}
    ::ks::Call& ks_call) {
  [[maybe_unused]] ::ks::Math& ks_math = ks_call.math;
{%- for statement in common %}
  {{ statement }}
{%- endfor %}
{%- if !endings.is_empty() %}
  switch (::ks_entry::kDetails[ks_call.choice.route]) {
{%- for ending in endings %}
    {% if loop.last %}default{% else %}case {{ loop.index0 }}{% endif %}: {
{%- for statement in ending %}
      {{ statement }}
{%- endfor %}
    }
{%- endfor %}
  }
{%- endif %}
}
{%- if let Some(namespace) = namespace %}
}  // namespace {{ namespace }}
{%- endif %}
{% if let Signature::Address { function_symbol } = entry.signature %}
KS_EXPORT ks_status {{ entry.symbol }}(
{%- include "c/parameters.h" %}
    const void** ks_kernel) {
  KS_TRY(ks::check_result("kernel", ks_kernel));
  ks::Call ks_call(ks_entry::kTable);
  KS_TRY(ks::guarded([&] { return {{ run() }}; }));
  *ks_kernel = ks_call.choice.instance->kernel;
  return KS_OK;
}

KS_EXPORT ks_status {{ function_symbol }}(
{%- include "c/parameters.h" %}
    void** ks_function) {
  KS_TRY(ks::check_result("function", ks_function));
  ks::Call ks_call(ks_entry::kTable);
  KS_TRY(ks::guarded([&] { return {{ run() }}; }));
  return ks::function_of(ks_call, ks_function);
}
{%- else if let Signature::Plain(plain) = entry.signature %}
// For the Rust and Python bindings, which know what lies behind each pointer.
KS_EXPORT ks_status {{ plain.checked_symbol }}(
{%- include "c/parameters.h" %}
    ks::Claim* ks_claims, void* workspace, size_t* workspace_bytes, ks_stream stream,
    bool ks_launch) {
  KS_TRY(ks::check_result("workspace_bytes", workspace_bytes));
  if (!ks_launch) *workspace_bytes = 0;
  ks::Call ks_call(ks_entry::kTable, ks_claims, workspace, workspace_bytes, stream, ks_launch);
  return ks::guarded([&] { return {{ run() }}; });
}

KS_EXPORT ks_status {{ entry.symbol }}(
{%- include "c/parameters.h" %}
    void* workspace, size_t workspace_bytes, ks_stream stream) {
  return {{ plain.checked_symbol }}(
      {% for (_, name) in parameters %}{{ name }}, {% endfor %}nullptr, workspace, &workspace_bytes, stream, true);
}

KS_EXPORT ks_status {{ plain.workspace_symbol }}(
{%- include "c/parameters.h" %}
    size_t* workspace_bytes) {
  return {{ plain.checked_symbol }}(
      {% for (_, name) in parameters %}{{ name }}, {% endfor %}nullptr, nullptr, workspace_bytes, nullptr, false);
}
{%- endif %}
