{%- for (_, name) in parameters.iter() %}
{%- if loop.first %}
// A header may have a macro that is named like an argument.
{%- endif %}
#undef {{ name }}
{%- endfor %}
