//! Tells apart kernels whose short names are the same, by the first words in which they differ.

use std::collections::{BTreeMap, HashMap};

use kernsmith_binary::model::NameId;
use rayon::prelude::*;

use super::{Names, demangle, mangled, short};

/// Names that this many words have not told apart are numbered instead.
const MOST_WORDS: usize = 6;

pub fn names(names: &Names, ids: &[NameId]) -> Vec<String> {
    let mut shown: Vec<String> = ids.par_iter().map(|&id| names.short(id).to_owned()).collect();
    let mut alike: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, &id) in ids.iter().enumerate() {
        alike.entry(names.short(id)).or_default().push(index);
    }
    let clashes: Vec<Vec<usize>> = alike.into_values().filter(|rows| rows.len() > 1).collect();
    let tags: Vec<Vec<Vec<String>>> = clashes
        .par_iter()
        .map(|rows| {
            let texts: Vec<String> = rows.iter().map(|&row| spelling(names, ids[row])).collect();
            let mut tags = vec![Vec::new(); rows.len()];
            tell_apart(texts.iter().map(String::as_str).enumerate().collect(), &mut tags, 0);
            tags
        })
        .collect();
    for (&row, tags) in clashes.iter().flatten().zip(tags.iter().flatten()) {
        if !tags.is_empty() {
            shown[row] += &format!(" [{}]", tags.join(", "));
        }
    }
    shown
}

/// Spells out all that is known of a kernel, with the words that say the most first.
fn spelling(names: &Names, id: NameId) -> String {
    let source = mangled::source(names.symbol(id)).unwrap_or_default();
    let name = names.term(id).map(|term| short::unabridged(&term)).unwrap_or_default();
    format!("{name}, {source}, {}", demangle::without_generated_namespaces(&names.full(id)))
}

/// Adds to `tags` the words in which `rows` differ. Each row has its index, and the part of its
/// spelling that is not yet compared.
fn tell_apart(mut rows: Vec<(usize, &str)>, tags: &mut [Vec<String>], depth: usize) {
    if rows.len() < 2 {
        return;
    }
    while depth < MOST_WORDS && rows.iter().any(|(_, rest)| !rest.is_empty()) {
        let words: Vec<&str> = rows.iter_mut().map(|(_, rest)| take_word(rest)).collect();
        if words.iter().all(|word| *word == words[0]) {
            continue;
        }
        let mut parts: BTreeMap<&str, Vec<(usize, &str)>> = BTreeMap::new();
        for (word, row) in words.into_iter().zip(rows) {
            tags[row.0].extend((!word.is_empty()).then(|| word.chars().take(60).collect()));
            parts.entry(word).or_default().push(row);
        }
        return parts.into_values().for_each(|rows| tell_apart(rows, tags, depth + 1));
    }
    for (count, (row, _)) in rows.iter().enumerate() {
        tags[*row].push(format!("{} of {}", count + 1, rows.len()));
    }
}

fn take_word<'a>(text: &mut &'a str) -> &'a str {
    let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '#' | '.' | '-' | ' ');
    let rest = text.trim_start_matches(|c| c == ' ' || !is_in_word(c));
    let (word, rest) = rest.split_at(rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()));
    *text = rest;
    word.trim_end()
}
