//! Reads a spec's `let`, and applies `--set` to it.

use super::Let;
use super::reader::Reader;
use super::yaml::{self, Node};
use crate::arch::{Resolver, System};
use crate::diagnostic::{Diagnostic, Diagnostics, suggest};
use crate::expr::Value;

/// Every expression is searched for each name that had an error, so only this many are remembered.
/// Further names cause follow-on errors.
const UNDEFINED_NAMES: usize = 32;

impl Reader<'_> {
    pub fn lets(&mut self, node: Option<&Node>, settings: &[String]) -> Vec<Let> {
        let entries = node.and_then(|node| self.map(node, "a map of values", "let: {wide: true}"));
        let mut lets = self.each(entries.unwrap_or_default(), |reader, entry| {
            let name = reader.identifier("`let`", &entry.key, entry.key_span);
            let value = reader.value(&entry.value);
            if value.is_none() {
                reader.mark_undefined(&entry.key);
            }
            Some(Let { name: name?, value: value?, overridden: false })
        });
        for setting in settings {
            let applied = apply(setting, &mut lets, &self.undefined);
            self.diagnostics.take(applied);
        }
        lets
    }

    /// Remembers a name that an error left undefined, so that its uses are not reported too.
    pub fn mark_undefined(&mut self, name: &str) {
        if self.undefined.len() < UNDEFINED_NAMES {
            self.undefined.push(name.to_owned());
        }
    }
}

fn apply(setting: &str, lets: &mut [Let], undefined: &[String]) -> Result<(), Diagnostic> {
    let error = |cause: &str, remedy: &str| {
        Diagnostic::error(None, format!("--set {setting}: {cause}"), remedy)
    };
    let (name, text) = setting
        .split_once('=')
        .map(|(name, text)| (name.trim(), text.trim()))
        .filter(|(_, text)| !text.is_empty())
        .ok_or_else(|| error("the value is missing", "write `--set NAME=VALUE`"))?;
    let Some(index) = lets.iter().position(|known| known.name.value == name) else {
        if undefined.iter().any(|undefined| undefined == name) {
            return Ok(());
        }
        let remedy = match lets {
            [] => "declare it, with a default, under `let` in the spec".to_owned(),
            _ => suggest(name, lets.iter().map(|known| known.name.value.as_str())),
        };
        return Err(error(&format!("the spec's `let` has no `{name}`"), &remedy));
    };
    let target = &mut lets[index];
    let value = match target.value {
        Value::List(_) if !text.starts_with(['[', '{']) => read(&format!("[{text}]")),
        _ => read(text),
    };
    let value = value.map_err(|found| error(&found.message, &found.remedy))?;
    target.value = conform(&value, &target.value).ok_or_else(|| {
        let expected = describe(&target.value);
        error(&format!("`{name}` is {expected} in the spec"), &format!("give {expected}"))
    })?;
    target.overridden = true;
    Ok(())
}

fn read(text: &str) -> Result<Value, Diagnostic> {
    let mut diagnostics = Diagnostics::default();
    let value = yaml::parse(text, &mut diagnostics)
        .and_then(|node| Reader::new(text, Resolver::new(&System), &mut diagnostics).value(&node));
    match (diagnostics.iter().next(), value) {
        (Some(first), _) => Err(first.clone()),
        (None, value) => {
            value.ok_or_else(|| Diagnostic::error(None, "invalid value", "write YAML"))
        }
    }
}

/// Converts a `--set` value to the type of the value that it replaces, if that is possible.
fn conform(new: &Value, old: &Value) -> Option<Value> {
    use Value::{Bool, Dtype, Float, Int, List, Name, Record, Text};
    match (new, old) {
        (Int(_), Int(_)) | (Float(_), Float(_)) | (Bool(_), Bool(_)) | (Dtype(..), Dtype(..)) => {
            Some(new.clone())
        }
        (Int(integer), Float(_)) => Some(Float(*integer as f64)),
        (Name(word) | Dtype(_, word), Name(_)) => Some(Name(word.clone())),
        (Name(word) | Dtype(_, word) | Text(word), Text(_)) => Some(Text(word.clone())),
        (List(_), List(old)) if old.is_empty() => Some(new.clone()),
        (List(new), List(old)) => {
            let items = new.iter().map(|new| old.iter().find_map(|old| conform(new, old)));
            items.collect::<Option<_>>().map(List)
        }
        (Record(new), Record(old)) if new.len() == old.len() => {
            let fields = old.iter().map(|(name, old)| {
                let (_, new) = new.iter().find(|(other, _)| other == name)?;
                Some((name.clone(), conform(new, old)?))
            });
            fields.collect::<Option<_>>().map(Record)
        }
        _ => None,
    }
}

fn describe(value: &Value) -> String {
    match value {
        Value::Int(_) => "an integer".to_owned(),
        Value::Float(_) => "a number".to_owned(),
        Value::Bool(_) => "`true` or `false`".to_owned(),
        Value::Text(_) => "text".to_owned(),
        Value::Name(_) => "a name".to_owned(),
        Value::Dtype(..) => "a dtype".to_owned(),
        Value::Range(_) => "a range".to_owned(),
        Value::List(items) => match items.first() {
            Some(first) => format!("a list, each item {}", describe(first)),
            None => "a list".to_owned(),
        },
        Value::Record(fields) => {
            let fields: Vec<String> =
                fields.iter().map(|(name, value)| format!("{name}: {}", describe(value))).collect();
            format!("a record {{{}}}", fields.join(", "))
        }
    }
}
