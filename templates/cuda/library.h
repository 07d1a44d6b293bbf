// {{ banner }}
#pragma once

#include "../../include/{{ plan.name }}.h"

#define KS_LIBRARY "{{ plan.name }}"

