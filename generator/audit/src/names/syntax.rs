//! Parses a C++ name as a demangler or a spec writes it. Parsing accepts any text.

/// Arguments nested deeper than this are kept as unparsed text.
const DEEPEST: usize = 24;

/// A type, a function or a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// A value is a literal such as `128` or `true`, or an enumerator such as `(Mode)1`.
    Value { enumeration: Option<String>, literal: String },
    /// A path is segments joined by `::`, and then a suffix such as ` const*`.
    Path { segments: Vec<Segment>, suffix: String },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Segment {
    pub name: String,
    pub arguments: Option<Vec<Term>>,
    pub lambda_parameters: Option<Vec<Term>>,
}

impl Term {
    pub fn word(name: &str) -> Term {
        let segment = Segment { name: name.to_owned(), ..Segment::default() };
        Term::Path { segments: vec![segment], suffix: String::new() }
    }

    pub fn parse(text: &str) -> Term {
        parse(text, 0)
    }

    pub fn segments(&self) -> &[Segment] {
        match self {
            Term::Value { .. } => &[],
            Term::Path { segments, .. } => segments,
        }
    }

    pub fn unqualified(&self) -> Term {
        let segments = self.segments().last().cloned().into_iter().collect();
        Term::Path { segments, suffix: String::new() }
    }

    /// Returns the qualified name up to the first template argument.
    pub fn template(&self) -> String {
        let segments = self.segments();
        let first = segments.iter().position(|segment| segment.arguments.is_some());
        let path = &segments[..first.map_or(segments.len(), |first| first + 1)];
        path.iter().map(|segment| segment.name.as_str()).collect::<Vec<_>>().join("::")
    }

    /// Yields the template arguments of all the term's segments.
    pub fn arguments(&self) -> impl Iterator<Item = &Term> {
        self.segments().iter().flat_map(|segment| segment.arguments.iter().flatten())
    }

    pub fn is_lambda(&self) -> bool {
        self.segments().iter().any(|segment| segment.lambda_parameters.is_some())
    }
}

fn parse(text: &str, depth: usize) -> Term {
    let text = text.trim();
    if depth > DEEPEST {
        return Term::word(text);
    }
    if let Some(value) = value(text) {
        return value;
    }
    if let Some(target) = text.strip_prefix('&') {
        return function(target, depth);
    }
    let mut suffix = "";
    let pieces = split(text, "::").into_iter().filter(|piece| !piece.is_empty());
    let segments = pieces.map(|piece| {
        let (segment, rest) = segment(piece.trim(), depth);
        suffix = rest;
        segment
    });
    let term = Term::Path { segments: segments.collect(), suffix: suffix.to_owned() };
    unwrap_lambda(term)
}

/// Parses what follows `&` in a function argument: `name`, or `(void name<int>(int))`.
fn function(text: &str, depth: usize) -> Term {
    let text = enclosed(text, '(').map_or(text, |(inside, _)| inside);
    let words = split(text, " ");
    let name = words.iter().rev().find(|word| word.ends_with(')')).unwrap_or(&text);
    let segments = parse(name, depth + 1).segments().to_vec();
    Term::Path { segments, suffix: String::new() }
}

/// Reads nvcc's `__nv_dl_wrapper_t<__nv_dl_tag<TYPE, &f, 1>, CAPTURES…>` as a lambda of `f`.
fn unwrap_lambda(term: Term) -> Term {
    let is_named = |term: &Term, names: &[&str]| {
        term.segments().last().is_some_and(|last| names.contains(&last.name.as_str()))
    };
    if !is_named(&term, &["__nv_dl_wrapper_t", "__nv_hdl_wrapper_t"]) {
        return term;
    }
    let tags = ["__nv_dl_tag", "__nv_dl_trailing_return_tag"];
    let tag = term.arguments().find(|argument| is_named(argument, &tags));
    let Some(function) = tag.and_then(|tag| tag.arguments().nth(1)) else { return term };
    let lambda =
        Segment { name: "lambda".into(), arguments: None, lambda_parameters: Some(vec![]) };
    Term::Path { segments: [function.segments(), &[lambda]].concat(), suffix: String::new() }
}

fn value(text: &str) -> Option<Term> {
    let (cast, literal) = enclosed(text, '(').unwrap_or(("", text));
    let digits = literal.strip_prefix('-').unwrap_or(literal);
    let literal = match (cast, literal) {
        ("bool", "0") | ("", "false") => "false",
        ("bool", "1") | ("", "true") => "true",
        _ if digits.starts_with(|c: char| c.is_ascii_digit()) => {
            literal.trim_end_matches(['u', 'U', 'l', 'L'])
        }
        _ => return None,
    };
    let name = cast.rsplit("::").next().filter(|name| !name.is_empty() && !is_builtin(name));
    Some(Term::Value { enumeration: name.map(str::to_owned), literal: literal.to_owned() })
}

pub fn is_builtin(name: &str) -> bool {
    let words = "void bool char short int long signed unsigned float double __int128";
    name.split(' ').all(|word| words.split(' ').any(|builtin| builtin == word))
}

/// Parses a segment, and also returns the text after its name and arguments.
fn segment(text: &str, depth: usize) -> (Segment, &str) {
    let list = |text: &str| -> Vec<Term> {
        let items = split(text, ",").into_iter().filter(|item| !item.trim().is_empty());
        items.map(|item| parse(item, depth + 1)).collect()
    };
    if let Some((inside, rest)) = enclosed(text, '{')
        && let Some((parameters, _)) = inside.strip_prefix("lambda").and_then(|p| enclosed(p, '('))
    {
        let lambda_parameters = Some(list(parameters));
        return (Segment { name: "lambda".into(), arguments: None, lambda_parameters }, rest);
    }
    let start = operator_length(text.as_bytes());
    let end = text[start..].find(['<', '(', '[', '*', '&']).map_or(text.len(), |end| start + end);
    let name = text[..end].trim_end().trim_end_matches(" volatile").trim_end_matches(" const");
    let rest = &text[name.len()..];
    let rest = enclosed(rest, '[').filter(|(tag, _)| tag.starts_with("abi:")).map_or(rest, |t| t.1);
    let (arguments, rest) = match enclosed(rest.trim_start(), '<') {
        Some((inside, rest)) => (Some(list(inside)), rest),
        None => (None, rest),
    };
    (Segment { name: name.to_owned(), arguments, lambda_parameters: None }, rest)
}

/// Measures a leading `operator<<`, `operator()` or the like, whose brackets enclose nothing.
fn operator_length(text: &[u8]) -> usize {
    let Some(rest) = text.strip_prefix(b"operator") else { return 0 };
    let signs = match rest {
        [b'(', b')', ..] | [b'[', b']', ..] => 2,
        _ => rest.iter().take(3).take_while(|sign| b"<>=!+-*/%&|^~".contains(sign)).count(),
    };
    "operator".len() + signs
}

/// Yields the offsets in `text` that are outside all brackets. The outermost brackets count too.
fn outside(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    // Within parentheses `<` and `>` may be comparisons, so only parentheses count there.
    let (mut next, mut angles, mut rounds) = (0, 0_usize, 0_usize);
    std::iter::from_fn(move || {
        while let Some(&byte) = bytes.get(next) {
            let (index, was_outside) = (next, angles + rounds == 0);
            let starts_word = byte == b'o' && matches!(bytes[..index], [] | [.., b':' | b' ']);
            next += if starts_word { operator_length(&bytes[index..]).max(1) } else { 1 };
            match byte {
                b'(' | b'{' | b'[' => rounds += 1,
                b')' | b'}' | b']' => rounds = rounds.saturating_sub(1),
                b'<' if rounds == 0 => angles += 1,
                b'>' if rounds == 0 => angles = angles.saturating_sub(1),
                _ => {}
            }
            if was_outside || angles + rounds == 0 {
                return Some(index);
            }
        }
        None
    })
}

fn split<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for index in outside(text) {
        if index >= start && text.as_bytes()[index..].starts_with(separator.as_bytes()) {
            pieces.push(&text[start..index]);
            start = index + separator.len();
        }
    }
    pieces.push(&text[start..]);
    pieces
}

/// Splits `text`, which starts with a bracket, into what is inside that and what comes after.
fn enclosed(text: &str, opening: char) -> Option<(&str, &str)> {
    let close = text.starts_with(opening).then(|| outside(text).nth(1))??;
    Some((text.get(1..close)?, text.get(close + 1..)?))
}
