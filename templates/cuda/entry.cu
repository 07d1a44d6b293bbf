// {{ banner }}
// The entry points of `{{ entry.kernel }}`. This file has no device code of its own.
#include "kernsmith/{{ entry.dispatch.header }}"
#include "kernsmith/packed.h"
#include "kernsmith/record.h"
{%- if !entry.tuned.is_empty() %}
#include "kernsmith/tuned.h"
{%- endif %}
{%- for variant in variants() %}
#define {{ variant.c }} {{ "{:#x}"|format(variant.code) }}
{%- endfor %}
{%- if let Some(compilation) = entry.dispatch.compilation %}
{%- let defines = compilation.defines %}
{%- let includes = compilation.includes %}
{%- include "cuda/preamble.cu" %}
{%- endif %}
{%- if let Steps::Scripted { .. } = entry.dispatch.steps %}
{%- include "cuda/argument_names.cu" %}
{%- endif %}
{% for symbol in symbols %}
extern "C" const ks::Instance {{ symbol }};
{%- endfor %}

namespace ks_entry {

// Each list ends with an unused element, since C++ has no empty arrays.
const ks::Arch kArchs[] = {
{%- for archs in arch_lists.keys() %}
    {{ self::arch_list(archs) }},
{%- endfor %}
    {}};
{% let (keys, routes, detail_type) = (&entry.dispatch.keys, &entry.routes, &entry.dispatch.detail_type) %}
{% include "cuda/routes.cu" %}
{%- if let Some(table) = entry.dispatch.stages %}

namespace stages {
{% let (keys, routes, detail_type) = (&table.keys, &entry.stages, &table.detail_type) %}
{% include "cuda/routes.cu" %}
const ks::Table kTable = {
    "{{ entry.symbol }}", kKeys, {{ keys.len() }}, kValues, kArchs, kRoutes, {{ routes.len() }}, {{ keys.len() }},
    "{{ entry.remedy }}", nullptr};

}  // namespace stages
{%- endif %}

{% if !entry.companions.is_empty() -%}
const ks::Instance* const kCompanions[] = {
{%- for companion in entry.companions %}
    {% if let Some(companion) = companion %}&{{ plan.instances[*companion].symbol }}{% else %}nullptr{% endif %},
{%- endfor %}
};

{% endif -%}
{% if let Some(first) = entry.tuned.first() -%}
const ks::Tuned kTuned[] = {
{%- for tuned in entry.tuned %}
    { {{- tuned.route }}, {{ tuned.sms.start }}, {{ tuned.sms.end -}} },
{%- endfor %}
};

const std::int64_t kTunedSizes[] = {
{%- for tuned in entry.tuned %}
   {% for size in tuned.coordinates %} {{ self::int64(size) }},{% endfor %}
{%- endfor %}
    0};

const ks::Tuning kTuning = {kTuned, {{ entry.tuned.len() }}, kTunedSizes, {{ first.coordinates.len() }}};

{% endif -%}
const ks::Table kTable = {
    "{{ entry.symbol }}", kKeys, {{ entry.dispatch.keys.len() }}, kValues, kArchs, kRoutes, {{ entry.routes.len() }}, {{ entry.dispatch.decisive() }},
    "{{ entry.remedy }}", {% if entry.tuned.is_empty() %}nullptr{% else %}&kTuning{% endif %}};
{%- if let Some(left_out) = left_out %}

// What the rules may name, but a usage or a tuning file has left out.
const std::int64_t kLeftOutValues[] = {
{%- for (keys, _) in left_out.routes %}
   {% for key in keys %} {{ key.c }},{% endfor %}
{%- endfor %}
};

const ks::Route kLeftOutRoutes[] = {
{%- for (_, archs) in left_out.routes %}
    {nullptr, {{ arch_lists[archs.as_slice()] }}},
{%- endfor %}
};

const ks::Table kLeftOut = {
    "{{ entry.symbol }}", kKeys, {{ entry.dispatch.keys.len() }}, kLeftOutValues, kArchs, kLeftOutRoutes, {{ left_out.routes.len() }}, {{ entry.dispatch.decisive() }},
    "{{ left_out.remedy }}", nullptr};
{%- endif %}

}  // namespace ks_entry
{% match entry.dispatch.steps %}
{%- when Steps::Delegated { tables, call, setup, launch, workspace, outputs, force } %}
{% include "cuda/delegated.cu" %}
{%- when Steps::Scripted { namespace, names, selection, preference, ending } %}
{% include "cuda/scripted.cu" %}
{%- endmatch %}
{%- let args = entry.signature.args.as_slice() %}
{%- let (symbol, packed_symbol, is_extra) = (&entry.symbol, &entry.other_symbols.packed, false) %}
{%- include "cuda/packed.cu" %}

