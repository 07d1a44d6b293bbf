// {{ banner }}
// Each function here stands in for one of an instance that was left out, and stops the program.
// They are weak. Link this file after the project's own, so that its definitions win.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

[[noreturn]] static void ks_stop(const char* label, const char* cpp, const char* cause) {
  fprintf(stderr, "kernsmith: `%s` of `{{ plan.name }}` was called, but %s left it out\n  instance: %s\n",
          label, cause, cpp);
  if (strcmp(cause, "--usage") == 0) {
    fprintf(stderr,
            "  help: build without --usage, and run this under `kernsmith record` before you trim "
            "again; or add this line to the usage file, and build again:\n"
            "{\"version\":1,\"library\":\"{{ plan.name }}\",\"request\":\"%s\",\"count\":1}\n",
            label);
  } else {
    fprintf(stderr, "  help: build again, with no %s that leaves it out\n", cause);
  }
  fflush(nullptr);
  abort();
}
{%- for (number, instance) in instances.iter().enumerate() if !instance.symbols.is_empty() %}

[[noreturn]] static void ks_stop_{{ number }}() {
  ks_stop("{{ instance.label }}", "{{ instance.cpp }}", "{{ instance.cause }}");
}
{%- for (symbol, is_visible) in instance.symbols %}
extern "C" __attribute__((weak, noreturn{% if is_visible %}, visibility("default"){% endif %})) void ks_stub_{{ number }}_{{ loop.index0 }}()
    __asm__("{{ symbol }}");
void ks_stub_{{ number }}_{{ loop.index0 }}() { ks_stop_{{ number }}(); }
{%- endfor %}
{%- endfor %}

