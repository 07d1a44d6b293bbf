// {{ banner }}
// Host code that several entry points share. This file has no device code.
#include "kernsmith/{{ header }}"

