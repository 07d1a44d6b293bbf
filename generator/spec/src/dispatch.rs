//! Reads a template's `select`, `prefer` and `params`.

use super::matrix::is_qualified_dtype;
use super::reader::{Reader, find};
use super::yaml::{Entry, Kind, Node};
use super::{Rule, Setting, SettingValue};
use crate::diagnostic::{Spanned, Wording};
use crate::wording;

const RULE_EXAMPLE: &str = "prefer: [{when: cols <= 128, block: 128}, {block: 256}]";

impl Reader<'_> {
    pub fn select(&mut self, node: &Node) -> Vec<Setting> {
        let entries = self.map(node, "a map from axes to expressions", "select: {causal: w == 0}");
        self.each(entries.unwrap_or_default(), Self::setting)
    }

    pub fn prefer(&mut self, node: &Node) -> Vec<Rule> {
        self.each(node.items(), Self::rule)
    }

    pub fn params(&mut self, node: &Node) -> Option<Spanned<Vec<Spanned<String>>>> {
        let mut names = self.names("axis", node, "params: [dtype, head]")?;
        names.value.retain(|name| !self.undefined.contains(&name.value));
        Some(names)
    }

    fn rule(&mut self, node: &Node) -> Option<Rule> {
        let omissions = self.omissions;
        let entries = self.map(node, "a rule", RULE_EXAMPLE)?;
        let when = find(entries, "when").and_then(|node| self.expression(node, "when: n < 128"));
        let axes: Vec<&Entry> = entries.iter().filter(|entry| &*entry.key != "when").collect();
        if axes.is_empty() {
            let remedy = wording!(
                "name an axis and its value beside `when`{}",
                Wording::either(", with no `-` before it", "")
            );
            self.error(node.span, "this rule sets no axis", remedy);
        }
        let settings = self.each(&axes, |reader, entry| {
            if matches!(&*entry.key, "if" | "where") {
                let message = format!("a rule's condition is `when`, not `{}`", entry.key);
                reader.error(entry.key_span, message, "write `when`");
                return None;
            }
            reader.setting(entry)
        });
        (self.omissions == omissions).then_some(Rule { when, settings, span: node.span })
    }

    pub fn setting(&mut self, entry: &Entry) -> Option<Setting> {
        if let Some((record, field)) = entry.key.split_once('.') {
            let remedy = format!("set the whole record: `{record}: {{{field}: …}}`");
            self.error(entry.key_span, "a rule cannot set one field of an axis", remedy);
            return None;
        }
        let axis = self.identifier("axis", &entry.key, entry.key_span);
        let node = &entry.value;
        let is_data = match &node.kind {
            Kind::Scalar(scalar) => is_qualified_dtype(scalar),
            kind => matches!(kind, Kind::Map(_)),
        };
        let value = if is_data {
            SettingValue::Written(Spanned { value: self.value(node)?, span: node.span })
        } else {
            SettingValue::Computed(self.expression(node, "block: 128")?)
        };
        Some(Setting { axis: axis.filter(|axis| !self.undefined.contains(&axis.value))?, value })
    }
}
