set(library {{ usage.plan.name }})
set(nvcc {{ self::cmake_path(usage.toolchain.nvcc.as_path()) }})
set(headers {{ usage.plan.name }}.h{% if usage.exports_cxx() %} {{ usage.plan.name }}.cuh{% endif %}
{%- for path in usage.plan.listings.keys() %} {{ path }}{% endfor %})
set(spec_files
{%- for (_, source) in usage.plan.sources.iter() %} {{ self::cmake_path(source.path.as_path()) }}{% endfor %})
set(config_text {{ self::quoted(installed[0].as_str()) }})
set(pc_text {{ self::quoted(installed[1].as_str()) }})
set(static_pc_text {{ self::quoted(installed[2].as_str()) }})

{% include "cmake/import.cmake" %}
