{%- for (c_type, name) in parameters %}
    {{ c_type }} {{ name }},
{%- endfor %}