{%- for (name, value) in defines %}
#define {{ name }} {{ value }}
{%- endfor %}
{%- for header in includes %}
#include {{ header }}
{%- endfor %}
