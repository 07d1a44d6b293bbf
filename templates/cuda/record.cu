    ks::Sizes ks_sizes;
{%- for statement in entry.dispatch.sizes %}
    {{ statement }}
{%- endfor %}
    ks::record(ks_entry::kTable, {{ choice }}, ks_sizes);
