//! Cuts a PTX module down to some of its kernels, and renames them.

use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Kernel,
    Function,
    Variable,
    /// A directive or a section, which every cut keeps.
    Other,
}

/// A declaration or a definition at the top level.
struct Statement {
    text: String,
    kind: Kind,
    name: String,
}

pub struct Ptx {
    statements: Vec<Statement>,
}

/// These directives end with their line.
const LINE_DIRECTIVES: [&str; 4] = [".version", ".target", ".address_size", ".file"];

impl Ptx {
    /// Reads what nvcc wrote, in which no line holds two statements of the top level. Comments are
    /// dropped, as they only add bytes.
    pub fn parse(text: &str) -> Ptx {
        let (mut statements, mut open, mut depth) = (Vec::new(), String::new(), 0_usize);
        for line in text.lines().map(without_comment).filter(|line| !line.is_empty()) {
            let is_directive =
                open.is_empty() && LINE_DIRECTIVES.iter().any(|it| line.starts_with(it));
            open.extend([line, "\n"]);
            let code = line.split('"').step_by(2).flat_map(str::chars);
            depth = code.fold(depth, |depth, it| {
                (depth + usize::from(it == '{')).saturating_sub(usize::from(it == '}'))
            });
            // A pragma may stand between a function's parameters and its body.
            let is_inner = line.starts_with(".pragma") && open.len() > line.len() + 1;
            if is_directive || depth == 0 && line.ends_with([';', '}']) && !is_inner {
                statements.push(Statement::new(std::mem::take(&mut open)));
            }
        }
        Ptx { statements }
    }

    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        self.named(Kind::Kernel)
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.named(Kind::Variable)
    }

    fn named(&self, kind: Kind) -> impl Iterator<Item = &str> {
        self.statements.iter().filter(move |it| it.kind == kind).map(|it| it.name.as_str())
    }

    /// Maps each variable that starts out as one address to the name of what lies there.
    pub fn pointers(&self) -> HashMap<&str, &str> {
        let variables = self.statements.iter().filter(|it| it.kind == Kind::Variable);
        variables
            .filter_map(|it| Some((&*it.name, identifiers(it.text.split_once('=')?.1).last()?)))
            .collect()
    }

    /// Debugging information refers to every function, so under `-G` none can go.
    pub fn has_debug_information(&self) -> bool {
        self.statements.iter().any(|it| it.text.starts_with(".target") && it.text.contains("debug"))
    }

    /// Returns a module with the `variables`, the `kernels` under each of their new names, and all
    /// that those use.
    pub fn keep(&self, kernels: &HashMap<&str, Vec<&str>>, variables: &[&str]) -> String {
        let mut by_name: HashMap<&str, Vec<&Statement>> = HashMap::new();
        for statement in self.statements.iter().filter(|it| it.kind != Kind::Other) {
            by_name.entry(&statement.name).or_default().push(statement);
        }
        let mut pending: Vec<&str> = kernels.keys().chain(variables).copied().collect();
        if self.has_debug_information() {
            let others = self.statements.iter().filter(|it| it.kind == Kind::Other);
            pending.extend(others.flat_map(|it| identifiers(&it.text)));
        }
        let mut used = HashSet::new();
        while let Some(name) = pending.pop() {
            if let Some(statements) = by_name.get(name).filter(|_| used.insert(name)) {
                pending.extend(statements.iter().flat_map(|it| identifiers(&it.text)));
            }
        }
        let mut module = String::new();
        for Statement { text, kind, name } in &self.statements {
            let first_name = |old: &str| kernels.get(old).map(|new| new[0]);
            match kernels.get(name.as_str()) {
                Some(names) => {
                    for &new in names {
                        module +=
                            &renamed(
                                text,
                                |old| if old == name { Some(new) } else { first_name(old) },
                            );
                    }
                }
                None if *kind == Kind::Other || used.contains(name.as_str()) => {
                    module += &renamed(text, first_name)
                }
                None => {}
            }
        }
        module
    }
}

impl Statement {
    fn new(text: String) -> Statement {
        let head = text.split(['{', '=']).next().unwrap_or_default();
        let has =
            |directive: &str| head.split([' ', '\t', '\n', '(']).any(|word| word == directive);
        let (kind, name) = if has(".entry") {
            (Kind::Kernel, identifiers(head).next())
        } else if has(".func") {
            // A function's result comes before its name, in parentheses as its attributes are.
            let mut depth = 0;
            let outside = head.split(|it| {
                depth += i32::from(it == '(');
                let is_inside = depth > 0;
                depth -= i32::from(it == ')');
                is_inside
            });
            (Kind::Function, outside.flat_map(identifiers).next())
        } else if [".global", ".const", ".shared", ".local"].into_iter().any(has) {
            (Kind::Variable, identifiers(head).last())
        } else {
            (Kind::Other, None)
        };
        Statement { name: name.unwrap_or_default().to_owned(), kind, text }
    }
}

fn without_comment(line: &str) -> &str {
    let is_outside_strings = |at: &usize| line[..*at].matches('"').count().is_multiple_of(2);
    let end = line.match_indices("//").map(|(at, _)| at).find(is_outside_strings);
    line[..end.unwrap_or(line.len())].trim()
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_$%.".contains(character)
}

/// Yields the names in `text`, without directives and numbers.
fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|character| !is_in_word(character));
    words.filter(|word| word.starts_with(|first: char| first != '.' && !first.is_ascii_digit()))
}

/// Replaces each name for which `new_name` has another. A kernel's parameters start with its name,
/// and are renamed with it, since they would keep a long name's bytes.
fn renamed<'n>(text: &str, new_name: impl Fn(&str) -> Option<&'n str>) -> String {
    let mut result = String::with_capacity(text.len());
    for line in text.lines() {
        // A kernel may be named like an instruction, such as `ret`, which starts its line.
        for (index, piece) in line.split_inclusive(|character| !is_in_word(character)).enumerate() {
            let word = piece.trim_end_matches(|character| !is_in_word(character));
            let stem = word.rsplit_once("_param_").map(|(stem, _)| stem);
            let found = [Some(word), stem]
                .into_iter()
                .flatten()
                .find_map(|old| Some((old, new_name(old)?)));
            match found.filter(|_| index > 0 || stem.is_some() || !line.ends_with(';')) {
                Some((old, new)) => result.extend([new, &piece[old.len()..]]),
                None => result += piece,
            }
        }
        result.push('\n');
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = "
        // A comment
        .version 9.0
        .visible .entry _Z1kv
        (
            .param .u64 _Z1kv_param_0
        )
        ;
        .extern .func (.param .b32 func_retval0) vprintf (.param .b64 vprintf_param_0);
        .global .align 8 .u64 ks_kernel_0 = _Z1kv;
        .global .align 1 .b8 $str[2] = {120};
        .const .align 4 .b8 table[4] = {1, 2, 3, 4};
        .func (.param .b32 func_retval0) help(
        )
        {
            ld.const.u32 %r1, [table+4]; // other
        }
        .visible .entry _Z1kv(
            .param .u64 _Z1kv_param_0
        )
        .pragma \"nounroll\";
        {
            { call.uni (retval0), help, (); }
            ld.param.u64 %rd1, [_Z1kv_param_0];
        }
        .entry other()
        {
            mov.u64 %rd1, $str;
            call.uni (retval0), vprintf, (param0);
        }
        .file 1 \"a//b{.cu\"";

    #[test]
    fn a_kept_kernel_has_its_new_names_and_only_what_it_uses() {
        let ptx = Ptx::parse(PTX);
        assert_eq!(ptx.pointers()["ks_kernel_0"], "_Z1kv");
        let text = ptx.keep(&[("_Z1kv", vec!["first", "second"])].into(), &[]);
        let kept = Ptx::parse(&text);
        assert_eq!(Vec::from_iter(kept.kernels()), ["first", "second", "first", "second"]);
        assert_eq!(Vec::from_iter(kept.variables()), ["table"]);
        assert!(text.contains("[second_param_0]") && text.ends_with(".file 1 \"a//b{.cu\"\n"));
        assert!(!text.contains("_Z1kv") && !text.contains("vprintf") && text.contains(") help("));
    }
}
