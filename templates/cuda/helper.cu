// {{ banner }}
// Host code that a family's entry points share. This file has no device code.
#include "kernsmith/{{ header }}"

