//! Reads the errors in the output of nvcc, and of the tools that it runs.

use std::path::PathBuf;

#[derive(Debug, PartialEq, Eq)]
pub struct CompilerError<'a> {
    /// The message lacks the file and line that the tool put before it.
    pub message: &'a str,
    /// This line of the compiled source led to the error, if the tool names one.
    pub line: Option<usize>,
}

/// One of these follows the location in an error from nvcc's front end, gcc, ptxas or `as`.
const ERROR_MARKS: [&str; 7] = [
    ": error",
    ": fatal error",
    ": catastrophic error",
    "; error ",
    "ptxas error ",
    "ptxas fatal ",
    ": Error",
];

/// Parses the errors in `output`. `source` is the path that nvcc was given.
pub fn read<'a>(output: &'a str, source: &str) -> Vec<CompilerError<'a>> {
    let mut errors: Vec<CompilerError<'a>> = Vec::new();
    // gcc says what required an instantiation before the error; nvcc's front end says it after.
    let mut required_from = None;
    let (mut is_within_error, mut is_in_source) = (false, false);
    for text in output.lines() {
        let line = cited_line(text, source);
        if text.starts_with(char::is_whitespace) || text.ends_with("): here") {
            let is_trace = text.contains(" at line ") || text.ends_with("): here");
            if let Some(last) = errors.last_mut().filter(|_| is_within_error && is_trace) {
                // The front end names a file only if it is not the error's own.
                let bare = text.rsplit_once(" at line ").and_then(|(_, n)| n.parse().ok());
                last.line = line.or(bare.filter(|_| is_in_source)).or(last.line);
            }
        } else if let Some(message) = error_message(text) {
            errors.push(CompilerError { message, line: required_from.take().or(line) });
            (is_within_error, is_in_source) = (true, line.is_some());
        } else if !text.is_empty() {
            is_within_error = false;
            required_from = line.filter(|_| text.ends_with("required from here"));
        }
    }
    errors
}

/// Lists the paths that a preprocessor error may name: its own file, and those that included it.
pub fn cited_files(output: &str) -> Vec<PathBuf> {
    let places =
        output.lines().map(|text| text.trim_start().trim_start_matches("In file included "));
    places
        .filter_map(|place| Some(place.trim_start_matches("from ").split_once(':')?.0.into()))
        .collect()
}

fn error_message(text: &str) -> Option<&str> {
    let mark = ERROR_MARKS.iter().filter_map(|mark| text.find(mark)).min()?;
    let is_quoted_by_another =
        [": warning", ": note", ": remark"].iter().any(|severity| text[..mark].contains(severity));
    let (_, message) = text[mark + 1..].split_once(": ")?;
    (!is_quoted_by_another).then_some(message.trim())
}

/// Reads `SOURCE(7)`, `SOURCE:7:1` and `at line 7 of SOURCE`.
fn cited_line(text: &str, source: &str) -> Option<usize> {
    if let Some(place) = text.strip_prefix(source) {
        let digits = place.strip_prefix(['(', ':'])?.split([')', ':']).next()?;
        return digits.parse().ok();
    }
    let before = text.trim_end().strip_suffix(source)?.strip_suffix(" of ")?;
    before.rsplit_once("at line ")?.1.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn errors(output: &str) -> Vec<(&str, Option<usize>)> {
        read(output, "src/u.cu").iter().map(|each| (each.message, each.line)).collect()
    }

    #[test]
    fn a_warning_lends_its_line_to_no_error() {
        let output = "\
k.cuh(1): error: first
  puts(\"a: error: b\");
          detected during instantiation of \"f\" at line 4
k.cuh(2): warning #177-D: unused
          detected during instantiation of \"f\" at line 9 of src/u.cu

k.cuh(3): error #20-D: second
          detected during:
            instantiation of \"g\" at line 5 of k.cuh
            instantiation of \"f\" at line 12 of src/u.cu

src/u.cu(2): error: third
          detected during instantiation of \"f\" at line 14

3 errors detected in the compilation of \"src/u.cu\".";
        assert_eq!(errors(output), [("first", None), ("second", Some(12)), ("third", Some(14))]);
    }

    #[test]
    fn reads_older_front_ends_gcc_and_ptxas() {
        let output = "\
k.cuh(3): error: old
          detected during instantiation of \"f\"
src/u.cu(7): here
k.cuh: In instantiation of 'void f()':
src/u.cu:8:20:   required from here
k.cuh:3:1: error: host
src/u.cu:2:10: fatal error: no.h: No such file
ptxas /tmp/a.ptx, line 38; error   : modifier
ptxas error   : too much";
        let (lines, missing) = ([7, 8, 2].map(Some), "no.h: No such file");
        let cited = [("old", lines[0]), ("host", lines[1]), (missing, lines[2])];
        assert_eq!(
            errors(output),
            [&cited[..], &[("modifier", None), ("too much", None)]].concat()
        );
    }
}
