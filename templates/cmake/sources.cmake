set(library {{ plan.name }})
set(spec_files
{%- for (_, source) in plan.sources.iter() %} {{ self::cmake_path(source.path.as_path()) }}{% endfor %})
set(include_dirs{% for folder in include_dirs %} {{ self::cmake_path(folder.as_path()) }}{% endfor %})
set(headers{% for header in headers %} {{ header }}{% endfor %})
set(stubs "{{ stubs.as_deref().unwrap_or_default() }}")
set(kernel_flags "{% if has_kernels %}{{ kernel_flags }}{% endif %}")
set(is_relocatable {{ is_relocatable }})
{%- for (name, items) in linking %}
set({{ name }} "{{ items.join(";") }}")
{%- endfor %}
set(units "{% for (name, _) in units %}{{ name }}{% if !loop.last %};{% endif %}{% endfor %}")
{%- for (name, flags) in units %}
set("flags_of_{{ name }}" {{ self::quoted(flags) }})
{%- endfor %}
