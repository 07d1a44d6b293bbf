//! Attributes a PTX module's bytes to its functions and variables.

use std::ops::Range;

use memchr::{memchr, memchr2, memmem};

use crate::layout::{Function, Layout, ParseError, Use, Variable};
use crate::source_name;

/// These directives end at the end of their line, and not at a semicolon.
const LINE_DIRECTIVES: [&[u8]; 5] = [b".version", b".target", b".address_size", b".file", b".loc"];

pub fn layout(raw: &[u8]) -> Result<Layout<'_>, ParseError> {
    // A container pads the text with zeros.
    let end = raw.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
    if let Some(zero) = memchr(0, &raw[..end]) {
        return Err(ParseError::new(zero, "the text holds a zero byte"));
    }
    let mut reader = Reader::new(&raw[..end]);
    let mut has_version = false;
    while let Some((start, word)) = reader.tokens.next() {
        has_version |= word == b".version";
        reader.read_statement(start, word)?;
    }
    if !has_version {
        return Err(ParseError::new(0, "there is no `.version`"));
    }
    // `.file` also lists the headers that have inlined code, in no fixed order.
    let file = reader.files.iter().find(|file| file.ends_with(b".cu"));
    let file = file.map(|file| String::from_utf8_lossy(file).into_owned());
    let source = file.or_else(|| source_name::in_symbols(reader.names.into_iter()));
    Ok(Layout { source, ..reader.layout })
}

/// Returns the length of the module that starts `text`, if it has a function. Other text may follow
/// the module, as among a Rust program's strings.
pub fn leading_module(text: &[u8]) -> Option<usize> {
    let (mut reader, mut end) = (Reader::new(text), None);
    while let Some((start, word)) = reader.tokens.next()
        && word.starts_with(b".")
        && reader.read_statement(start, word).is_ok()
    {
        end = (!reader.layout.functions.is_empty()).then_some(reader.tokens.at);
    }
    end.filter(|end| layout(&text[..*end]).is_ok())
}

struct Reader<'a> {
    tokens: Tokens<'a>,
    layout: Layout<'a>,
    /// These are the names of all declarations, which may give away the source file.
    names: Vec<&'a [u8]>,
    files: Vec<&'a [u8]>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a [u8]) -> Self {
        let tokens = Tokens { text, at: 0 };
        Reader { tokens, layout: Layout::default(), names: vec![], files: vec![] }
    }

    fn read_statement(&mut self, start: usize, word: &[u8]) -> Result<(), ParseError> {
        if LINE_DIRECTIVES.contains(&word) || matches!(word, b"#" | b"@") {
            let line = self.tokens.rest_of_line();
            if word == b".file" {
                self.files.extend(line.split(|byte| *byte == b'"').nth(1));
            }
            // `@@DWARF` starts a line of debug data.
            if matches!(word, b".file" | b".loc" | b"@") {
                self.layout.add(start..self.tokens.at, Use::Debug, None);
            }
            return Ok(());
        }
        if !word.starts_with(b".") {
            return Err(ParseError::new(start, "a directive was expected"));
        }
        self.tokens.at = start;
        self.read_declaration(start).ok_or_else(|| ParseError::new(start, "a statement never ends"))
    }

    fn read_declaration(&mut self, start: usize) -> Option<()> {
        let (mut name, mut is_kernel, mut is_function, mut is_section) =
            (None, false, false, false);
        let mut parentheses = 0_usize;
        loop {
            let (at, token) = self.tokens.next()?;
            match token {
                b".entry" => (is_kernel, is_function) = (true, true),
                b".func" => is_function = true,
                b".section" => is_section = true,
                // A pragma between a function's parameters and its body has a semicolon of its own.
                b".pragma" if is_function => _ = self.tokens.find(|(_, token)| *token == b";")?,
                b"(" => parentheses += 1,
                b")" => parentheses = parentheses.saturating_sub(1),
                b";" => {
                    self.layout.add(name.unwrap_or_default(), Use::Names, None);
                    return Some(());
                }
                b"=" => {
                    self.tokens.at += memchr(b';', &self.tokens.text[self.tokens.at..])? + 1;
                    let (name, bytes) = (&self.tokens.text[name?], start..self.tokens.at);
                    self.layout.add(bytes.clone(), Use::Data, None);
                    self.layout.data.push(Variable { name, bytes });
                    return Some(());
                }
                b"{" => {
                    self.tokens.skip_block()?;
                    if is_function {
                        self.add_function(start..self.tokens.at, name?, is_kernel);
                    } else if is_section {
                        self.layout.add(start..self.tokens.at, Use::Debug, None);
                    }
                    return Some(());
                }
                [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | b'%', ..]
                    if parentheses == 0 && name.is_none() =>
                {
                    name = Some(at..self.tokens.at);
                    self.names.push(token);
                }
                _ => {}
            }
        }
    }

    /// Splits a function into code, `.loc` lines, and its name, which every parameter repeats.
    fn add_function(&mut self, code: Range<usize>, declared: Range<usize>, is_kernel: bool) {
        let text = &self.tokens.text[..code.end];
        let (name, body) = (&text[declared.clone()], declared.end);
        let parameter = [name, b"_param_"].concat();
        let names = memmem::find_iter(&text[body..], &parameter).map(|at| body + at);
        let mut marks = vec![(declared, Use::Names)];
        marks.extend(names.map(|at| (at..at + name.len(), Use::Names)));
        let mut lines = Tokens { text, at: body };
        let locations = memmem::Finder::new(".loc");
        while let Some(found) = locations.find(&text[lines.at..]) {
            let start = lines.at + found;
            lines.at = start;
            if lines.next() == Some((start, b".loc")) {
                lines.rest_of_line();
                marks.push((start..lines.at, Use::Debug));
            }
        }
        marks.sort_by_key(|(bytes, _)| bytes.start);

        let owner = Some(self.layout.functions.len());
        let mut at = code.start;
        for (bytes, used_for) in marks {
            if bytes.start >= at {
                self.layout.add(at..bytes.start, Use::Code, owner);
                at = bytes.end;
                self.layout.add(bytes, used_for, owner);
            }
        }
        self.layout.add(at..code.end, Use::Code, owner);
        self.layout.functions.push(Function { name, is_kernel, code, resources: None });
    }
}

/// An iterator over words, strings and punctuation with their offsets. It skips comments.
struct Tokens<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = (usize, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_$".contains(byte);
        loop {
            let start = self.at;
            let rest = &self.text[start..];
            let (length, is_token) = match rest {
                [] => return None,
                [b'/', b'/', ..] => (memchr(b'\n', rest).unwrap_or(rest.len()), false),
                [b'/', b'*', after @ ..] => {
                    (memmem::find(after, b"*/").map_or(rest.len(), |end| end + 4), false)
                }
                [b'"', after @ ..] => {
                    (memchr2(b'"', b'\n', after).map_or(rest.len(), |end| end + 2), true)
                }
                [first, after @ ..] if is_in_word(&first) || b".%".contains(first) => {
                    (1 + after.iter().take_while(is_in_word).count(), true)
                }
                [first, ..] => (1, !first.is_ascii_whitespace()),
            };
            self.at += length;
            if is_token {
                return Some((start, &rest[..length]));
            }
        }
    }
}

impl<'a> Tokens<'a> {
    fn rest_of_line(&mut self) -> &'a [u8] {
        let rest = &self.text[self.at..];
        let line = &rest[..memchr(b'\n', rest).map_or(rest.len(), |end| end + 1)];
        self.at += line.len();
        line
    }

    /// Moves to just past the brace that closes the one last read.
    fn skip_block(&mut self) -> Option<()> {
        let mut depth = 1_usize;
        while depth > 0 {
            let is_mark = |byte: &u8| matches!(byte, b'{' | b'}' | b'/' | b'"');
            self.at += self.text[self.at..].iter().position(is_mark)?;
            match self.next()?.1 {
                b"{" => depth += 1,
                b"}" => depth -= 1,
                _ => {}
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = r#"// A { comment
.version 9.0
.target sm_90, debug
.extern .func (.param .b32 result) vprintf(.param .b64 vprintf_param_0);
.global .align 4 .b8 zeroed[64];
.visible .const .align 4 .b8 table[4] = {1, 2,
  3, 4};
.func (.param .b32 result) helper() { ret; }
.visible .entry add(.param .u64 add_param_0) .maxntid 32, 1, 1 .pragma "nounroll";
{
  .local .b8 depot[4]; /* } */ .pragma "}";
  .loc 1 2 3
  { ld.param.u64 %rd1, [add_param_0]; } // }
  add.u64 %rd1, %rd1, 1;
}
.file 1 "/usr/include/a.h"
.file 2 "/src/a.cu"
.section .debug_str { .b8 0 }
"#;

    fn used_for(layout: &Layout, wanted: Use) -> Vec<&'static str> {
        let pieces = layout.pieces.iter().filter(|piece| piece.used_for == wanted);
        pieces.map(|piece| TEXT[piece.bytes.clone()].trim()).collect()
    }

    #[test]
    fn finds_functions_data_names_and_debug_information() {
        let padded = [TEXT, "\0\0\0"].concat();
        let layout = layout(padded.as_bytes()).unwrap();
        let functions: Vec<_> = layout.functions.iter().map(|f| (f.name, f.is_kernel)).collect();
        assert_eq!(functions, [(&b"helper"[..], false), (b"add", true)]);
        let kernel = &TEXT[layout.functions[1].code.clone()];
        assert!(kernel.starts_with(".visible .entry") && kernel.ends_with("%rd1, 1;\n}"));
        let owned = layout.pieces.iter().filter(|piece| piece.owner == Some(1));
        assert_eq!(owned.map(|piece| piece.bytes.len()).sum::<usize>(), kernel.len());
        assert_eq!(layout.data.iter().map(|data| data.name).collect::<Vec<_>>(), [b"table"]);
        let table = ".visible .const .align 4 .b8 table[4] = {1, 2,\n  3, 4};";
        assert_eq!(used_for(&layout, Use::Data), [table]);
        let names = ["vprintf", "zeroed", "helper", "add", "add", "add"];
        assert_eq!(used_for(&layout, Use::Names), names);
        let debug = used_for(&layout, Use::Debug);
        assert_eq!((debug[0], debug[3]), (".loc 1 2 3", ".section .debug_str { .b8 0 }"));
        assert_eq!(layout.source.as_deref(), Some("/src/a.cu"));
    }

    #[test]
    fn refuses_text_that_ends_within_a_statement() {
        let whole = layout(TEXT.as_bytes()).unwrap();
        for code in [&whole.data[0].bytes, &whole.functions[1].code] {
            for end in code.start + 1..code.end {
                assert_eq!(layout(&TEXT.as_bytes()[..end]).unwrap_err().offset, code.start);
            }
        }
    }

    #[test]
    fn refuses_what_is_not_ptx() {
        assert_eq!(layout(b".version 9.0\nhello;").unwrap_err().offset, 13);
        assert_eq!(layout(b".version 9.0\n\0.target sm_90").unwrap_err().offset, 13);
        assert!(layout(&[0; 8]).unwrap_err().message.contains(".version"));
    }
}
