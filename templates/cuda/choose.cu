
  {{ call }}
{%- for statement in setup %}
  {{ statement }}
{%- endfor %}
  ks::Choice choice;
  KS_TRY(ks::choose(ks_entry::kTable, keys, &choice));
  const auto& detail = ks_entry::kDetails[choice.route];
