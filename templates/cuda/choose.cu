{%- for statement in entry.dispatch.setup %}
  {{ statement }}
{%- endfor %}
  const std::int32_t keys[] = { {%- for key in entry.dispatch.keys %}{{ key.cpp }}{% if !loop.last %}, {% endif %}{% endfor -%} };
  ks::Choice choice;
  KS_TRY(ks::choose(kTable, keys, &choice));
  const auto detail = kDetails[choice.route];
