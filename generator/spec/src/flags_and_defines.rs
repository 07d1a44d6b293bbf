//! Reads a kernel's `flags` and `defines`, and refuses text that could escape from either.

use std::collections::HashMap;

use super::Text;
use super::reader::Reader;
use super::yaml::{Kind, Node, Scalar};
use crate::diagnostic::{Span, Spanned};
use crate::expr::cpp::quoted_length;
use crate::nvcc_options::{conflict_in_spec, passes_next_on};

impl Reader<'_> {
    pub fn flags(&mut self, node: &Node) -> Vec<String> {
        let words = self.words(node, &[], "flags: [--use_fast_math, -lineinfo]");
        if let Some(last) = words.last().filter(|last| passes_next_on(&last.value)) {
            let remedy = format!("write `{}=VALUE`", last.value);
            self.error(last.span, format!("`{}` has no value", last.value), remedy);
        }
        let mut previous = "";
        self.each(&words, |reader, Spanned { value: flag, span }| {
            let refusal = check_flag(flag, std::mem::replace(&mut previous, flag));
            refusal.map_err(|(message, remedy)| reader.error(*span, message, remedy)).ok()?;
            Some(flag.clone())
        })
    }

    pub fn defines(&mut self, node: &Node) -> Vec<(String, Text)> {
        const EXAMPLE: &str = "defines: {BLOCK: 256}";
        // Each item has a name, its span, the scalar that holds the value, the value's offset in
        // that scalar, and the scalar's span.
        let mut written: Vec<(&str, Span, Scalar, usize, Span)> = Vec::new();
        self.each(node.items(), |reader, item| {
            if let Kind::Map(entries) = &item.kind {
                written.extend(reader.each(entries, |reader, entry| {
                    let value = reader.scalar(&entry.value, "a macro's text", EXAMPLE)?;
                    Some((&*entry.key, entry.key_span, value.clone(), 0, entry.value.span))
                }));
            } else {
                let scalar = reader.scalar(item, "`NAME=VALUE`", EXAMPLE)?;
                let (name, value, start) = match scalar.text.split_once('=') {
                    Some((name, _)) => (name, scalar.clone(), name.len() + 1),
                    None => (&*scalar.text, Scalar::plain("1", item.span), 0),
                };
                written.push((name.trim(), item.span, value, start, item.span));
            }
            Some(())
        });
        let mut seen = HashMap::new();
        let defines = self.each(&written, |reader, (name, name_span, scalar, start, span)| {
            let checked_name = reader.identifier("macro", name, *name_span);
            // The value is trimmed because a block scalar ends in a line break.
            let value = scalar.text[*start..].trim_ascii();
            // Planning checks a value that has braces, after it has filled them in.
            if let Some(cause) = escape_from_line(value).filter(|_| !value.contains('{')) {
                let message = format!("the value of `{name}` has {cause}");
                reader.error(*span, message, "keep it within one `#define` line");
                return None;
            }
            match seen.insert(name, value) {
                None => {
                    let text = reader.text(scalar, *start..scalar.text.len(), *span);
                    Some(Some((checked_name?.value, text?)))
                }
                Some(earlier) if earlier == value => Some(None),
                Some(_) => {
                    reader.error(*name_span, format!("`{name}` is defined twice"), "remove one");
                    None
                }
            }
        });
        defines.into_iter().flatten().collect()
    }
}

/// Returns the paths if `flag` is an option that names headers or their folders, or is its value.
fn include_paths<'a>(flag: &'a str, previous: &str) -> Option<&'a str> {
    const OPTIONS: [&str; 6] =
        ["-I", "--include-path", "-isystem", "--system-include", "-include", "--pre-include"];
    if OPTIONS.contains(&previous) {
        return Some(flag);
    }
    let value = OPTIONS.iter().find_map(|option| flag.strip_prefix(option))?;
    Some(value.trim_start_matches('=')).filter(|paths| !paths.is_empty())
}

/// The error is a message and a remedy.
fn check_flag(flag: &str, previous: &str) -> Result<(), (String, &'static str)> {
    // nvcc pastes its arguments into shell commands.
    let is_inert = |c: char| c.is_ascii_alphanumeric() || "-_=+.,/:".contains(c);
    if flag.contains('{') {
        let remedy = "use a kernel for each set of flags, or `defines`, whose values can";
        return Err(("a flag cannot hold `{`, nor print a row's value".into(), remedy));
    }
    if let Some(character) = flag.chars().find(|&c| !is_inert(c)) {
        return Err((
            format!("a flag cannot hold `{character}`: nvcc passes its arguments through a shell"),
            "use only letters, digits and `- _ = + . , / :`; give a macro's value in `defines`",
        ));
    }
    let awaits_value = previous.starts_with('-') && !previous.contains('=');
    if passes_next_on(previous) {
        return Ok(());
    }
    if let Some(paths) = include_paths(flag, previous)
        && !paths.split(',').all(|path| path.starts_with('/'))
    {
        return Err((
            format!("`{paths}` is a relative path, but nvcc runs in a temporary folder"),
            "give the absolute path",
        ));
    }
    if !flag.starts_with('-') {
        let remedy = "start it with `-`; inside `[ ]`, quote a flag that holds a comma";
        return if awaits_value {
            Ok(())
        } else {
            Err((format!("`{flag}` is not a flag"), remedy))
        };
    }
    match conflict_in_spec(flag) {
        Some(remedy) => Err((format!("the flag `{flag}` conflicts with the build"), remedy)),
        None => Ok(()),
    }
}

/// Describes anything in a macro's value that the preprocessor would continue past the line's end.
pub fn escape_from_line(value: &str) -> Option<&'static str> {
    if value.chars().any(char::is_control) {
        return Some("a line break or another control character");
    }
    if value.ends_with('\\') || value.ends_with("??/") {
        return Some("a backslash at its end");
    }
    let mut rest = value;
    while let Some(first) = rest.chars().next() {
        let (token, after) = rest.split_at(token_length(rest, first));
        rest = match token {
            "/" if after.starts_with('/') => break,
            "/" if after.starts_with('*') => match after[1..].split_once("*/") {
                Some((_, rest)) => rest,
                None => return Some("an unclosed comment"),
            },
            "R" | "LR" | "uR" | "UR" | "u8R" if after.starts_with('"') => {
                let closed = after[1..]
                    .split_once('(')
                    .and_then(|(delimiter, body)| body.split_once(&format!("){delimiter}\"")));
                match closed {
                    Some((_, rest)) => rest,
                    None => return Some("an unclosed raw string"),
                }
            }
            "\"" | "'" => match quoted_length(rest, first) {
                Some(length) => &rest[length..],
                // Preprocessors differ on what follows an unmatched quote.
                None if after.contains("/*") => return Some("an unclosed quote or comment"),
                None if after.contains("R\"") => return Some("an unclosed quote or raw string"),
                None => break,
            },
            _ => after,
        };
    }
    None
}

/// Returns the length of the identifier, number or single character that starts `text`.
fn token_length(text: &str, first: char) -> usize {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let bytes = text.as_bytes();
    if !is_word(bytes[0]) {
        return first.len_utf8();
    }
    // The `'` of `1'000` opens no character literal.
    let continues = |index: usize| match bytes[index] {
        b'\'' => first.is_ascii_digit() && bytes.get(index + 1).copied().is_some_and(is_word),
        b'.' => first.is_ascii_digit(),
        b'+' | b'-' => first.is_ascii_digit() && b"eEpP".contains(&bytes[index - 1]),
        byte => is_word(byte),
    };
    (1..bytes.len()).find(|&index| !continues(index)).unwrap_or(bytes.len())
}
