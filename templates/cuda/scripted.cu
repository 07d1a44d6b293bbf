{%- if let Some(namespace) = namespace -%}
namespace {{ namespace }} {
{% endif -%}
static ks_status ks_run(
{%- for (c_type, name) in locals(names) %}
    [[maybe_unused]] {{ c_type }} {{ name }},
{%- endfor %}
    ::ks::Call& ks_call) {
  [[maybe_unused]] ::ks::Math& ks_math = ks_call.math;
{%- for statement in selection %}
  {{ statement }}
{%- endfor %}
{%- if let Some(preference) = preference %}
{%- if left_out.is_some() %}
  ks_call.left_out = &::ks_entry::kLeftOut;
{%- endif %}
{%- if entry.tuned.is_empty() %}
  bool ks_chosen = false;
{%- else %}
  const std::int64_t ks_sizes[] = { {%- for name in preference.coordinates %}std::int64_t({{ name }}), {% endfor %}0};
  bool ks_chosen = ::ks::find_tuned(ks_call.table, ks_keys, ks_sizes, /*is_exact=*/{{ preference.is_guarded }}, &ks_call.choice);
{%- endif %}
{%- if entry.other_symbols.trial.is_some() %}
  if (ks_call.forced != nullptr) {
    KS_TRY(::ks::force(ks_call, ks_keys));
    ks_chosen = true;
  }
{%- endif %}
{%- for statement in preference.rules %}
  {{ statement }}
{%- endfor %}
  KS_TRY(::ks::check_preference(ks_call, ks_chosen, ks_keys, {{ entry.dispatch.decisive() }}));
{%- else if entry.other_symbols.trial.is_some() %}
  KS_TRY(ks_call.forced != nullptr ? ::ks::force(ks_call, ks_keys) : ::ks::choose(ks_call.table, ks_keys, &ks_call.choice));
{%- else %}
  KS_TRY(::ks::choose(ks_call.table, ks_keys, &ks_call.choice));
{%- endif %}
{%- for statement in ending %}
  {{ statement }}
{%- endfor %}
}
{%- if let Some(namespace) = namespace %}
}  // namespace {{ namespace }}
{%- endif %}
{% if let Some(function_symbol) = entry.other_symbols.driver_function %}
KS_EXPORT ks_status {{ entry.symbol }}(
{%- include "c/parameters.h" %}
    const void** ks_kernel) {
  KS_TRY(ks::check_result("kernel", ks_kernel));
  ks::Call ks_call(ks_entry::kTable);
  KS_TRY(ks::guarded([&] { return {{ run() }}; }));
  if (ks::may_record()) ks::record(ks_entry::kTable, ks_call.choice, {});
  *ks_kernel = ks_call.choice.instance->kernel;
  return KS_OK;
}

KS_EXPORT ks_status {{ function_symbol }}(
{%- include "c/parameters.h" %}
    void** ks_function) {
  KS_TRY(ks::check_result("function", ks_function));
  ks::Call ks_call(ks_entry::kTable);
  KS_TRY(ks::guarded([&] { return {{ run() }}; }));
  if (ks::may_record()) ks::record(ks_entry::kTable, ks_call.choice, {});
  return ks::function_of(ks_call, ks_function);
}
{%- else if let Some(checked_symbol) = entry.other_symbols.checked %}
// For the Rust and Python bindings, which know what lies behind each pointer.
KS_EXPORT ks_status {{ checked_symbol }}(
{%- include "c/parameters.h" %}
    ks::Claim* ks_claims, void* workspace, size_t* workspace_bytes, ks_stream stream,
    bool ks_launch) {
  KS_TRY(ks::check_result("workspace_bytes", workspace_bytes));
  if (!ks_launch) *workspace_bytes = 0;
  ks::Call ks_call(ks_entry::kTable, ks_claims, workspace, workspace_bytes, stream, ks_launch);
  KS_TRY(ks::guarded([&] { return {{ run() }}; }));
  if (ks::may_record() && ks_launch) {
{%- let choice = "ks_call.choice" %}
{% include "cuda/record.cu" %}
  }
  return KS_OK;
}
{%- if let Some(trial_symbol) = entry.other_symbols.trial %}

// For `verify`, `bench` and `tune`. `ks_values` has the address of each param and arg. With
// `ks_forces`, `*ks_route` takes the place of `prefer`. It is then set to the route that was taken.
KS_EXPORT ks_status {{ trial_symbol }}(
    [[maybe_unused]] const void* const* ks_values, ks::Claim* ks_claims, void* workspace,
    size_t* workspace_bytes, ks_stream stream, bool ks_launch, bool ks_forces, size_t* ks_route) {
{%- include "cuda/unpack.cu" %}
  ks::Call ks_call(ks_entry::kTable, ks_claims, workspace, workspace_bytes, stream, ks_launch);
  if (ks_forces) ks_call.forced = ks_route;
  KS_TRY(ks::guarded([&] { return {{ run() }}; }));
  *ks_route = ks_call.choice.route;
  return KS_OK;
}
{%- endif %}

KS_EXPORT ks_status {{ entry.symbol }}(
{%- include "c/parameters.h" %}
    void* workspace, size_t workspace_bytes, ks_stream stream) {
  return {{ checked_symbol }}(
      {% for (_, name) in parameters %}{{ name }}, {% endfor %}nullptr, workspace, &workspace_bytes, stream, true);
}

KS_EXPORT ks_status {{ workspace_symbol() }}(
{%- include "c/parameters.h" %}
    size_t* workspace_bytes) {
  return {{ checked_symbol }}(
      {% for (_, name) in parameters %}{{ name }}, {% endfor %}nullptr, nullptr, workspace_bytes, nullptr, false);
}
{%- if let Some(outputs_symbol) = entry.other_symbols.outputs %}
{%- let args = entry.signature.args.as_slice() %}

KS_EXPORT {% include "c/outputs.h" %} {
  // The formulas are constants, and the spec decides each dtype.
  (void)ks_wanted, (void)ks_text, (void)ks_text_bytes;
  KS_TRY(ks::check_result("ks_outputs", ks_outputs));
  ks::Call ks_call(ks_entry::kTable);
  ks_call.next_output = ks_outputs;
  return ks::guarded([&] { return {{ run() }}; });
}
{%- endif %}
{%- endif %}
