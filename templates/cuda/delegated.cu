{% if let Some(tables) = tables -%}
namespace ks_entry {
{{ tables }}
}  // namespace ks_entry

{% endif -%}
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

KS_EXPORT ks_status {{ workspace_symbol() }}(
{%- include "c/parameters.h" %}
    size_t* workspace_bytes) {
  KS_TRY(ks::check_result("workspace_bytes", workspace_bytes));
{%- include "cuda/choose.cu" %}
  return {{ workspace }};
}
{%- if let Some(outputs_symbol) = entry.other_symbols.outputs %}
{%- let args = entry.signature.args.as_slice() %}

KS_EXPORT {% include "c/outputs.h" %} {
  // A row has the params, the inputs' dtype and an output's. The default output comes first.
  static const std::int32_t kDtypes[] = {
{%- for row in entry.output_dtypes %}
     {% for key in row.params %} {{ key.c }},{% endfor %} {{ kernsmith_plan::names::dtype_constant(row.input.clone()) }}, {{ kernsmith_plan::names::dtype_constant(row.output.clone()) }},
{%- endfor %}
      0};
  ks::OutputQuery ks_query{ks_wanted, ks_outputs, {ks_text, ks_text_bytes}, &ks_entry::kTable,
                           ks_entry::kDetails, kDtypes, {{ entry.output_dtypes.len() }}, {{ entry.params.len() }}, { {%- for param in entry.params %}{{ param.name }}, {% endfor -%} }};
  KS_TRY(ks_query.start({{ c::count_outputs(args) }}, {{ args[0].name }}));
  {{ call }}
  KS_TRY({{ outputs }});
  return ks_query.formulas.status();
}
{%- endif %}
{%- if let Some((symbol, function)) = entry.other_symbols.force.as_ref().zip(force.as_ref()) %}

KS_EXPORT ks_status {{ symbol }}(int32_t choice) { return {{ function }}(choice); }
{%- endif %}
{%- for extra in entry.signature.extras %}
{%- let args = extra.args.as_slice() %}
{%- let parameters = c::of_args(args) %}
{%- let outputs_symbol = kernsmith_plan::names::outputs_symbol(&entry.extra_symbol(extra)) %}

KS_EXPORT ks_status {{ entry.extra_symbol(extra) }}(
{%- include "c/parameters.h" %}
    ks_stream stream) {
  KS_TRY({{ extra.launch }});
  if (ks::may_record()) ks::record_function(ks_entry::kTable, "{{ extra.name }}");
  return KS_OK;
}

KS_EXPORT {% include "c/outputs.h" %} {
  ks::OutputQuery ks_query{ks_wanted, ks_outputs, {ks_text, ks_text_bytes}};
  KS_TRY(ks_query.start({{ c::count_outputs(args) }}, {{ args[0].name }}));
  KS_TRY({{ extra.outputs }});
  return ks_query.formulas.status();
}
{%- let (symbol, packed_symbol, is_extra) = (&entry.extra_symbol(extra), entry.packed_extra_symbol(extra), true) %}
{%- include "cuda/packed.cu" %}
{%- endfor %}
