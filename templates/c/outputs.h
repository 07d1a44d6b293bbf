ks_status {{ outputs_symbol }}(
{%- include "c/parameters.h" %}
    ks_dtype ks_wanted, ks_output ks_outputs[{{ c::count_outputs(args) }}], char* ks_text, size_t ks_text_bytes)
