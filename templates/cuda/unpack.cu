{%- for (c_type, name) in parameters.iter() %}
  {{ c_type }} const {{ name }} = *static_cast<{{ c_type }} const*>(ks_values[{{ loop.index0 }}]);
{%- endfor %}
