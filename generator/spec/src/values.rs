//! Reads YAML data as the values of axes, lets and problems.

use super::reader::{Reader, is_identifier};
use super::yaml::{Entry, Kind, Node, Scalar};
use crate::diagnostic::{Diagnostic, Spanned, suggest};
use crate::dtype::Dtype;
use crate::expr::Value;

impl Reader<'_> {
    pub fn value(&mut self, node: &Node) -> Option<Value> {
        let omissions = self.omissions;
        let value = match &node.kind {
            Kind::Scalar(scalar) => literal(scalar)
                .map_err(|remedy| {
                    self.error(node.span, format!("`{}` is out of range", scalar.text), remedy);
                })
                .ok()?,
            Kind::Map(entries) if forced_names(node).is_none() => {
                Value::Record(self.each(entries, Self::field).into())
            }
            Kind::Map(_) | Kind::List(_) => {
                Value::List(self.list(node).into_iter().map(|item| item.value).collect())
            }
            Kind::Invalid => {
                self.omissions += 1;
                return None;
            }
        };
        (self.omissions == omissions).then_some(value)
    }

    /// Returns the valid items of a list. Its words are dtypes only if all of them are.
    pub fn list(&mut self, node: &Node) -> Vec<Spanned<Value>> {
        let forced = forced_names(node);
        let mut items = self.each(forced.unwrap_or(node).items(), |reader, item| {
            Some(Spanned { value: reader.value(item)?, span: item.span })
        });
        let is_dtype = |item: &&Spanned<Value>| matches!(item.value, Value::Dtype(..));
        let non_dtype = items.iter().find(|item| !is_dtype(item));
        if let Some(non_dtype) = non_dtype.filter(|_| forced.is_none() && self.is_in_template) {
            let dtypes = items.iter().filter(is_dtype).count();
            warn_of_non_dtype(non_dtype, dtypes, items.len(), "the list")
                .into_iter()
                .for_each(|warning| self.diagnostics.push(warning));
        }
        if forced.is_some() || non_dtype.is_some() {
            for item in &mut items {
                if let Value::Dtype(_, spelling) = &item.value {
                    item.value = Value::Name(spelling.clone());
                }
            }
        }
        items
    }

    fn field(&mut self, entry: &Entry) -> Option<(String, Value)> {
        let name = self.identifier("field", &entry.key, entry.key_span);
        let value = self.value(&entry.value);
        Some((name?.value, value?))
    }
}

/// Warns of a word among dtypes. One misspelt dtype would silently turn all the others into names.
pub fn warn_of_non_dtype(
    non_dtype: &Spanned<Value>,
    dtypes: usize,
    all: usize,
    owner: &str,
) -> Option<Diagnostic> {
    let word = non_dtype.value.to_string();
    // A qualified C++ type is there on purpose.
    (2 * dtypes > all && !word.contains("::")).then(|| {
        let message = format!("`{word}` is not a dtype, so all of {owner} is plain names");
        Diagnostic::warning(non_dtype.span, message, suggest(&word, Dtype::all().map(Dtype::name)))
    })
}

/// Returns the list in `{names: [...]}`, whose words are never read as dtypes.
fn forced_names(node: &Node) -> Option<&Node> {
    match &node.kind {
        Kind::Map(entries) if entries.len() == 1 && &*entries[0].key == "names" => {
            Some(&entries[0].value)
        }
        _ => None,
    }
}

/// Reads a number, a bool, a dtype, a name, or else text. The error is a remedy for a huge number.
pub fn literal(scalar: &Scalar) -> Result<Value, &'static str> {
    let text = &*scalar.text;
    if scalar.is_plain() {
        match text {
            "true" | "True" | "TRUE" => return Ok(Value::Bool(true)),
            "false" | "False" | "FALSE" => return Ok(Value::Bool(false)),
            _ => {}
        }
        if let Some(number) = number(text) {
            return number;
        }
    }
    Ok(match Dtype::parse(text) {
        Some(dtype) => Value::Dtype(dtype, text.into()),
        None if is_identifier(text) => Value::Name(text.into()),
        None => Value::Text(text.into()),
    })
}

fn number(text: &str) -> Option<Result<Value, &'static str>> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return None;
    }
    let sign = &text[..text.len() - unsigned.len()];
    let unsigned = unsigned.replace('_', "");
    let (digits, radix) = [("0x", 16), ("0o", 8), ("0b", 2)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((unsigned.strip_prefix(prefix)?, radix)))
        .unwrap_or((&unsigned, 10));
    if !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix)) {
        let integer = i64::from_str_radix(&format!("{sign}{digits}"), radix);
        return Some(integer.map(Value::Int).or(Err("use an integer from -2^63 to 2^63 - 1")));
    }
    let float: f64 = format!("{sign}{unsigned}").parse().ok()?;
    Some(if float.is_finite() {
        Ok(Value::Float(float))
    } else {
        Err("use a number that f64 holds")
    })
}
