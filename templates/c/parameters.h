{%- for (c_type, name) in parameters.iter() %}
    {{ c_type }} {{ name }},
{%- endfor %}