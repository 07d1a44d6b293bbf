//! Reads a template's `reference`, which names the code that `verify` and `tune` take to be right.

use super::keys::{self, is_attempted};
use super::reader::{Reader, find, is_identifier};
use super::yaml::{Entry, Kind, Node};
use super::{ArgumentKind, Form, OtherFunction, Reference, Template};
use crate::diagnostic::{Wording, example};
use crate::wording;

const EXAMPLE: &str = "reference: {block: 256}";
const FACTOR_EXAMPLE: &str = "tolerance_factor: 4";

impl Reader<'_> {
    /// `own` is the kernel's template, which has all its other keys.
    pub fn reference(&mut self, node: &Node, own: &Template) -> Option<Reference> {
        let omissions = self.omissions;
        let expected = "a map that has `global`, `host`, or axes and their values";
        let entries = self.map(node, expected, &nearest_example(node, own.form))?;
        if own.form == Form::Global && own.launch.is_none() {
            let remedy = wording!("add {} and `launch`, or remove `reference`", Wording::args());
            self.error(
                node.span,
                "this kernel is never run, so it has no results to check",
                remedy,
            );
            return None;
        }
        let axes = entries.iter().filter(|entry| !keys::REFERENCE.contains(&&*entry.key));
        let settings = self.each(&Vec::from_iter(axes), |reader, entry| reader.setting(entry));
        let function = self.other_function(entries, own);
        if self.omissions == omissions && function.is_none() && settings.is_empty() {
            let remedy = wording!(
                "name a function with `global` or `host`, or an instance as in {}",
                example(EXAMPLE)
            );
            self.error(node.span, "this `reference` names nothing", remedy);
        }
        let factor = find(entries, "tolerance_factor").map(|node| self.tolerance_factor(node));
        let tolerance_factor = factor.unwrap_or(Some(1.0))?;
        (self.omissions == omissions).then_some(Reference {
            settings,
            function,
            tolerance_factor,
            span: node.span,
        })
    }

    fn other_function(&mut self, entries: &[Entry], own: &Template) -> Option<OtherFunction> {
        let entry = |key: &str| entries.iter().find(|entry| *entry.key == *key);
        let (form, named) = match (entry("global"), entry("host")) {
            (Some(global), None) => (Form::Global, global),
            (None, Some(host)) => (Form::Host, host),
            (Some(_), Some(host)) => {
                self.error(
                    host.key_span,
                    "this `reference` has both `global` and `host`",
                    "keep one",
                );
                return None;
            }
            (None, None) => {
                let is_misspelt = is_attempted(entries, "global") || is_attempted(entries, "host");
                if let Some(extra) = entry("launch").or(entry("include")).filter(|_| !is_misspelt) {
                    let message =
                        format!("an instance of the kernel keeps its own `{}`", extra.key);
                    let remedy = "remove it, or name another function with `global`";
                    self.error(extra.key_span, message, remedy);
                }
                return None;
            }
        };
        let launch = match (form, entry("launch")) {
            (Form::Host, Some(launch)) => {
                let remedy = "remove it: a host launcher launches its own kernels";
                self.error(launch.key_span, "`launch` does not go with `host`", remedy);
                None
            }
            (Form::Host, None) => None,
            (_, Some(launch)) => Some(self.launch(&launch.value)),
            (_, None) => own.launch.clone(),
        };
        let needs_launcher = own.args.iter().find(|argument| {
            use ArgumentKind::*;
            matches!(argument.kind, Workspace(None) | Struct { mutable: true, .. })
        });
        if let Some(argument) = needs_launcher.filter(|_| form == Form::Global) {
            let message = format!("only a host function can take `{}`", argument.name.value);
            self.error(named.key_span, message, "name a launcher with `host`");
        } else if form == Form::Global && launch.is_none() && !is_attempted(entries, "launch") {
            let remedy = wording!("add one, such as {}", example("launch: {grid: n, block: 1}"));
            self.error(named.key_span, "this `reference` has `global` but no `launch`", remedy);
        }
        let includes =
            self.each(find(entries, "include").map_or(&[][..], Node::items), Self::include);
        let cpp = self.cpp(&named.value, &format!("{}: plain<{{dtype}}>", named.key))?;
        Some(OtherFunction { form, cpp, includes, launch })
    }

    fn tolerance_factor(&mut self, node: &Node) -> Option<f64> {
        let factor = self.value(node)?.as_float().filter(|it| it.is_finite() && *it >= 0.0);
        if factor.is_none() {
            self.mismatch(node, "a number that is not negative", FACTOR_EXAMPLE);
        }
        factor
    }
}

/// A lone name most likely means a function of the same form as the kernel's.
fn nearest_example(node: &Node, form: Form) -> String {
    let key = if form == Form::Host { "host" } else { "global" };
    match &node.kind {
        Kind::Scalar(name) if is_identifier(&name.text) => {
            format!("reference: {{{key}: {}}}", name.text)
        }
        Kind::Scalar(cpp) if cpp.text.contains(['<', ':']) => {
            format!("reference: {{{key}: {:?}}}", cpp.text)
        }
        _ => EXAMPLE.into(),
    }
}
