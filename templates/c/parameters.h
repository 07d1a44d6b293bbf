{%- for param in entry.params %}
    int32_t {{ param.name }},
{%- endfor %}
{%- for arg in entry.signature.tensors() %}
    const ks_tensor* {{ arg.name }},
{%- endfor %}