//! Recognises Python and C where Rust's syntax was expected, to say what to write instead.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::parse::{ExprText, Quotes};
use crate::diagnostic::Diagnostic;

const WRITE_IF: &str = "write `if condition { a } else { b }`";

/// Refuses what Rust's lexer would misread. Above all, it takes `n // 2` for `n` and a comment.
pub(super) fn check_characters(source: &ExprText) -> Result<(), Diagnostic> {
    let mut quotes = Quotes::default();
    let mut line_start = 0;
    for line in source.text.split_inclusive('\n') {
        for (column, character) in line.char_indices() {
            if !quotes.is_outside(character) {
                continue;
            }
            let rest = &line[column..];
            let (length, message, remedy) = if rest.starts_with("//") {
                let before = line[..column].trim_end();
                if before.is_empty() || before.ends_with([';', ',', '{']) {
                    break;
                }
                let remedy = "divide with `/`, or `floor_div(a, b)` in a kernel's `expr`; give a \
                              comment a line of its own";
                (2, "`//` does not divide", remedy)
            } else if rest.starts_with("**") {
                let remedy = "write `a * a` or `1 << n`, or `pow(a, b)` in a kernel's `expr`";
                (2, "there is no `**` operator", remedy)
            } else if is_thousands_comma(&line[..column], rest) {
                (4, "a comma does not group a number's digits", "write `1024` or `1_024`")
            } else if character == '\'' {
                (1, "strings take double quotes", "write `\"text\"`")
            } else if character == '#' && !line[..column].ends_with('r') {
                (1, "`#` does not start a comment inside an expression", "use `//`")
            } else if !character.is_ascii() && !character.is_alphanumeric() {
                (
                    character.len_utf8(),
                    "this character is not ASCII",
                    "retype it: pasted text often has `−` for `-` and `×` for `*`",
                )
            } else {
                continue;
            };
            let start = line_start + column;
            return Err(source.error(start..start + length, message, remedy));
        }
        line_start += line.len();
    }
    Ok(())
}

/// Recognises the comma of `1,024`, which would parse as two items or arguments.
fn is_thousands_comma(before: &str, rest: &str) -> bool {
    before.ends_with(|last: char| last.is_ascii_digit())
        && matches!(rest.as_bytes(), [b',', b'0', b'0'..=b'9', b'0'..=b'9', ..])
}

/// Explains the first Python or C idiom in the tokens. Call it only after they have failed to
/// parse, because a word such as `and` may be a valid name.
pub(super) fn explain(source: &ExprText, tokens: TokenStream) -> Option<Diagnostic> {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    tokens.iter().enumerate().find_map(|(index, token)| {
        let previous = index.checked_sub(1).map(|index| &tokens[index]);
        if let TokenTree::Group(group) = token {
            let is_template_argument = previous.is_some_and(|it| it.to_string() == "<");
            if is_template_argument && group.delimiter() == Delimiter::Brace {
                let message = "this is an expression, in which `{…}` prints nothing";
                let remedy = "to make C++ text, write `format(\"Kernel<{dtype}>\")`";
                return Some(source.error(group.span().byte_range(), message, remedy));
            }
            return explain(source, group.stream());
        }
        let (message, remedy) = foreign_idiom(previous, &token.to_string(), tokens.get(index + 1))?;
        Some(source.error(token.span().byte_range(), message, remedy))
    })
}

fn foreign_idiom(
    previous: Option<&TokenTree>,
    token: &str,
    next: Option<&TokenTree>,
) -> Option<(String, String)> {
    let after_operand = previous.is_some_and(is_operand);
    let before_word = matches!(next, Some(TokenTree::Ident(_) | TokenTree::Literal(_)));
    let previous = previous.map(TokenTree::to_string).unwrap_or_default();
    let next = next.map(TokenTree::to_string).unwrap_or_default();
    let no_operator = |remedy: &str| (format!("there is no `{token}` operator"), remedy.to_owned());
    Some(match token {
        "and" if after_operand => no_operator("write `&&`"),
        "or" if after_operand => no_operator("write `||`"),
        "xor" if after_operand => no_operator("write `^`"),
        "is" if after_operand => no_operator("write `==` or `!=`"),
        "in" if after_operand => no_operator("write `one_of(x, a, b)`"),
        "not" if next == "in" => no_operator("write `!one_of(x, a, b)`"),
        "not" if before_word => no_operator("write `not(x)` or `!x`"),
        "~" => no_operator("write `!`"),
        "?" => ("there is no `?:` operator".into(), WRITE_IF.into()),
        "if" if after_operand => ("`if` comes before its condition".into(), WRITE_IF.into()),
        "elif" | "then" if after_operand || previous.ends_with('}') => (
            format!("there is no `{token}`"),
            "write `if c { a } else if d { b } else { e }`".into(),
        ),
        "as" if after_operand && !next.starts_with(char::is_alphabetic) => {
            ("`as` takes the name of a dtype or an axis".into(), "write `x as f32`".into())
        }
        "return" if !next.is_empty() => {
            ("there is no `return`".into(), "remove it: the last expression is the result".into())
        }
        "mut" if previous == "let" => {
            ("a value cannot change".into(), "remove `mut`; a second `let` may reuse a name".into())
        }
        "." if !after_operand
            && previous != "."
            && next.starts_with(|first: char| first.is_ascii_digit()) =>
        {
            ("a number needs a digit before its point".into(), format!("write `0.{next}`"))
        }
        _ => return None,
    })
}

pub(super) fn is_operand(token: &TokenTree) -> bool {
    match token {
        TokenTree::Ident(ident) => !["if", "else", "match", "let"].iter().any(|word| ident == word),
        TokenTree::Literal(_) => true,
        TokenTree::Group(group) => group.delimiter() != Delimiter::Brace,
        TokenTree::Punct(_) => false,
    }
}
