#if {% if has_device_pass %}1{% else %}!defined(__CUDA_ARCH__){% endif %}
{%- let defines = compilation.defines %}
{%- let includes = compilation.includes %}
{%- include "cuda/preamble.cu" %}
{%- for definition in definitions %}
{{ definition }}
{%- endfor %}
#endif

