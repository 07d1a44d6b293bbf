const ks::Key kKeys[] = {
{%- for key in keys %}
    {"{{ key.name }}", ks::Key::k{{ "{:?}"|format(key.kind) }}},
{%- endfor %}
    {}};

const std::int64_t kValues[] = {
{%- for route in routes %}
   {% for key in route.keys %} {{ key.c }},{% endfor %}
{%- endfor %}
    0};

const ks::Route kRoutes[] = {
{%- for route in routes %}
    {&{{ plan.instances[route.instance].symbol }}, {{ arch_lists[route.archs.as_slice()] }}},
{%- endfor %}
    {}};

[[maybe_unused]] const {{ detail_type }} kDetails[] = {
{%- for route in routes %}
    {{ route.detail }},
{%- endfor %}
    {}};
