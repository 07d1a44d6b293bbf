

KS_EXPORT ks_status {{ packed_symbol }}(ks::Packed* ks_packed) {
  [[maybe_unused]] const void* const* ks_values = ks_packed->values;
{%- include "cuda/unpack.cu" %}
{%- let passed %}{% for (_, name) in parameters.iter() %}{{ name }}, {% endfor %}{% endlet %}
{%- if args.iter().any(kernsmith_plan::Arg::is_output) %}
  if (ks_packed->action == ks::Packed::kDescribeOutputs) {
    return {{ kernsmith_plan::names::outputs_symbol(symbol) }}({{ passed }}ks_packed->wanted, ks_packed->outputs, ks_packed->text, ks_packed->text_bytes);
  }
{%- endif %}
{%- if is_extra %}
  return ks_packed->action == ks::Packed::kLaunch ? {{ symbol }}({{ passed }}ks_packed->stream) : KS_OK;
{%- else if let Some(function_symbol) = entry.other_symbols.driver_function %}
  if (ks_packed->action == ks::Packed::kFindFunction) return {{ function_symbol }}({{ passed }}&ks_packed->found);
  return {{ symbol }}({{ passed }}const_cast<const void**>(&ks_packed->found));
{%- else if let Some(checked_symbol) = entry.other_symbols.checked %}
  return {{ checked_symbol }}({{ passed }}ks_packed->claims, ks_packed->workspace, &ks_packed->workspace_bytes, ks_packed->stream, ks_packed->action == ks::Packed::kLaunch);
{%- else %}
  if (ks_packed->action == ks::Packed::kSizeWorkspace) return {{ workspace_symbol() }}({{ passed }}&ks_packed->workspace_bytes);
  return {{ symbol }}({{ passed }}ks_packed->workspace, ks_packed->workspace_bytes, ks_packed->stream);
{%- endif %}
}
