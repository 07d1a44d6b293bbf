// {{ banner }}
// The part of {{ plan.name }}.h that no kernel affects, so that editing one recompiles no other.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define KS_LIBRARY "{{ plan.name }}"

{% include "c/abi.h" %}
