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
{%- if let Some(function_symbol) = entry.other_symbols.driver_function %}
ks_status {{ entry.symbol }}(
{%- include "c/parameters.h" %}
    const void** ks_kernel);

/* The same instance as a CUfunction of the current device, for cuLaunchKernel. */
ks_status {{ function_symbol }}(
{%- include "c/parameters.h" %}
    void** ks_function);
{%- else if let Some(workspace_symbol) = entry.other_symbols.workspace %}
ks_status {{ entry.symbol }}(
{%- include "c/parameters.h" %}
    void* workspace, size_t workspace_bytes, ks_stream stream);

/* Checks the same call without running it, and gives the workspace that it needs. */
ks_status {{ workspace_symbol }}(
{%- include "c/parameters.h" %}
    size_t* workspace_bytes);
{%- endif %}
{%- if let Some(outputs_symbol) = entry.other_symbols.outputs %}
{%- let args = entry.signature.args.as_slice() %}

/* Gives the dtype and the shape of each output, without a GPU. The output tensors may be NULL. */
{% include "c/outputs.h" %};
{%- endif %}
{%- for extra in entry.signature.extras %}
{%- let args = extra.args.as_slice() %}
{%- let parameters = c::of_args(args) %}
{%- let outputs_symbol = kernsmith_plan::names::outputs_symbol(&entry.extra_symbol(extra)) %}

/* {{ extra.doc }} */
ks_status {{ entry.extra_symbol(extra) }}(
{%- include "c/parameters.h" %}
    ks_stream stream);

{% include "c/outputs.h" %};
{%- endfor %}
{% endfor %}
#ifdef __cplusplus
}
#endif
{% if has_namesake %}
#endif
{%- endif %}
#endif

