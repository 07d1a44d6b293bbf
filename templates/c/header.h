/* {{ banner }} */
{%- let has_namesake = kernsmith_plan::names::is_c_library_header(plan.name) %}
{%- if has_namesake %}
/* A compiler searches this folder before its own, so this header also stands for its namesake. */
#pragma GCC system_header
#if __has_include_next(<{{ plan.name }}.h>)
#include_next <{{ plan.name }}.h>
#endif
{%- endif %}
#ifndef KERNSMITH_{{ plan.name }}_H
#define KERNSMITH_{{ plan.name }}_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
{%- if has_namesake %}

#ifndef INT32_MAX
/* <stdint.h> itself wanted the namesake, and has declared nothing yet. */
#undef KERNSMITH_{{ plan.name }}_H
#else
{%- endif %}

{% include "c/abi.h" %}
{%- for names in plan.enums %}
/* Values of the parameter `{{ names.name }}`. */
{%- for variant in names.variants %}
#define {{ variant.c }} {{ "{:#x}"|format(variant.code) }}
{%- endfor %}
{% endfor %}
#ifdef __cplusplus
extern "C" {
#endif

/* The message of the calling thread's last failed call. */
const char* {{ plan.name }}_last_error(void);

/* Loads the kernels on the current device, which otherwise happens at each one's first call. */
ks_status {{ plan.name }}_prepare(void);
{% for entry in plan.entries %}
{%- let parameters = c::declared_parameters(entry) %}
/*
{%- for line in entry.doc %}
 *{% if !line.is_empty() %} {{ line }}{% endif %}
{%- endfor %}
{%- for line in c::notes(entry) %}
{%- if loop.first %}
 *
{%- endif %}
 * {{ line }}
{%- endfor %}
 */
{%- if let Signature::Address { function_symbol } = entry.signature %}
ks_status {{ entry.symbol }}(
{%- include "c/parameters.h" %}
    const void** ks_kernel);

/* The same instance as a CUfunction of the current device, for cuLaunchKernel. */
ks_status {{ function_symbol }}(
{%- include "c/parameters.h" %}
    void** ks_function);
{%- else %}
ks_status {{ entry.symbol }}(
{%- include "c/parameters.h" %}
    void* workspace, size_t workspace_bytes, ks_stream stream);

/* Checks the same call without running it, and gives the workspace that it needs. */
ks_status {{ entry.signature.workspace_symbol().unwrap_or_default() }}(
{%- include "c/parameters.h" %}
    size_t* workspace_bytes);
{%- for extra in entry.signature.extras() %}
{%- if let Some(doc) = extra.doc %}

/* {{ doc }} */
ks_status {{ extra.symbol }}({{ extra.parameters }});
{%- endif %}
{%- endfor %}
{%- endif %}
{% endfor %}
#ifdef __cplusplus
}
#endif
{% if has_namesake %}
#endif
{%- endif %}
#endif

