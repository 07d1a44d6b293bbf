//! Finds which variables the kernels of a PTX module use, and which they may write.
//!
//! A variable's address is followed through registers, arguments and results, with no regard to the
//! order of instructions. It is not followed through memory.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

/// Instructions that start with one of these write to the address in their first brackets.
const WRITERS: [&str; 10] = [
    "st.",
    "atom.",
    "red.",
    "cp.async",
    "cp.reduce",
    "multimem.st",
    "multimem.red",
    "wmma.store",
    "tensormap.",
    "discard.",
];
/// These functions of the driver only read what their arguments point to.
const READERS: [&str; 2] = ["vprintf", "__assertfail"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Access {
    Read,
    /// The variable's address goes to memory or to an unknown function, so it may be written.
    Escapes,
    Written,
}

#[derive(Default)]
pub struct Module<'a> {
    pub variables: HashMap<&'a str, Variable<'a>>,
    functions: HashMap<&'a str, Function<'a>>,
}

pub struct Variable<'a> {
    pub is_in_constant_memory: bool,
    initializer: Option<&'a str>,
}

struct Function<'a> {
    is_kernel: bool,
    result: Option<&'a str>,
    parameters: Vec<&'a str>,
    body: &'a str,
}

/// Something that can hold an address, as (function, name). It is a register or a parameter of that
/// function, or a variable if the function is empty.
type Place<'a> = (&'a str, &'a str);

#[derive(Default)]
struct Flow<'a> {
    /// Each place maps to those from which it may get an address.
    sources: HashMap<Place<'a>, Vec<Place<'a>>>,
    written: Vec<Place<'a>>,
    escaped: Vec<Place<'a>>,
}

/// Strips comments and debugging information from PTX, which `Module::parse` cannot handle.
pub fn code(text: &str) -> String {
    let lines = text.lines().map(|line| line.split("//").next().unwrap_or_default().trim());
    let lines = lines.take_while(|line| !line.starts_with(".section"));
    let has_no_semicolon = |line: &&str| {
        let directive = line.split_whitespace().next().unwrap_or_default();
        [".loc", ".file", ".version", ".target", ".address_size"].contains(&directive)
    };
    lines.filter(|line| !has_no_semicolon(line)).collect::<Vec<_>>().join("\n")
}

impl<'a> Module<'a> {
    pub fn parse(code: &'a str) -> Self {
        let (mut module, mut start, mut opened, mut depth) = (Module::default(), 0, 0, 0);
        for (at, mark) in code.match_indices(['{', '}', ';']) {
            match (mark, depth) {
                ("{", 0) => (opened, depth) = (at, 1),
                ("{", _) => depth += 1,
                ("}", 1) if !code[start..opened].contains('=') => {
                    module.add_function(&code[start..opened], &code[opened + 1..at]);
                    (start, depth) = (at + 1, 0);
                }
                ("}", 1..) => depth -= 1,
                (";", 0) => {
                    module.add_variable(&code[start..at]);
                    start = at + 1;
                }
                _ => {}
            }
        }
        module
    }

    fn add_variable(&mut self, text: &'a str) {
        let (declaration, initializer) =
            text.split_once('=').map_or((text, None), |(before, after)| (before, Some(after)));
        let has = |directive: &str| declaration.split_whitespace().any(|word| word == directive);
        if let Some(name) = names(declaration).last().filter(|_| has(".global") || has(".const")) {
            self.variables
                .insert(name, Variable { is_in_constant_memory: has(".const"), initializer });
        }
    }

    fn add_function(&mut self, head: &'a str, body: &'a str) {
        let mut names = names(head);
        let after_keyword = head.split_once(".func").map(|(_, rest)| rest.trim_start());
        let result = after_keyword.filter(|rest| rest.starts_with('(')).and_then(|_| names.next());
        if let Some(name) = names.next() {
            let is_kernel = after_keyword.is_none();
            self.functions
                .insert(name, Function { is_kernel, result, parameters: names.collect(), body });
        }
    }

    /// Finds what the kernels for which `may_run` holds do to each variable that they use.
    pub fn accesses(&self, may_run: impl Fn(&str) -> bool) -> HashMap<&'a str, Access> {
        let kernels = self.functions.iter().filter(|(name, it)| it.is_kernel && may_run(name));
        let mut pending: Vec<&str> = kernels.map(|(name, _)| *name).collect();
        let mut used: HashSet<&str> = pending.iter().copied().collect();
        let mut flow = Flow::default();
        while let Some(name) = pending.pop() {
            let text = if let Some(function) = self.functions.get(name) {
                self.trace(name, function.body, &mut flow);
                function.body
            } else {
                let initializer = self.variables[name].initializer.unwrap_or_default();
                flow.escaped.extend(names(initializer).map(|pointee| ("", pointee)));
                initializer
            };
            let is_known =
                |it: &&str| self.functions.contains_key(it) || self.variables.contains_key(it);
            pending.extend(names(text).filter(is_known).filter(|it| used.insert(it)));
        }
        let (written, escaped) = (flow.origins(&flow.written), flow.origins(&flow.escaped));
        let access = |name: &'a str| match ("", name) {
            _ if self.variables[name].is_in_constant_memory => Access::Read,
            place if written.contains(&place) => Access::Written,
            place if escaped.contains(&place) => Access::Escapes,
            _ => Access::Read,
        };
        let variables = used.into_iter().filter(|name| self.variables.contains_key(name));
        variables.map(|name| (name, access(name))).collect()
    }

    fn trace(&self, function: &'a str, body: &'a str, flow: &mut Flow<'a>) {
        let places = |text: &'a str| -> Vec<Place<'a>> {
            let owner = |name| if self.variables.contains_key(name) { "" } else { function };
            names(text).map(|name| (owner(name), name)).collect()
        };
        // Every call has its own `param0` and `retval0`, so an entry lasts until the next call.
        let mut passed: HashMap<&str, Vec<Place<'a>>> = HashMap::new();
        let own_result = self.functions[function].result;
        for (opcode, operands) in body.split(';').filter_map(instruction) {
            let (before, address, after) = around_brackets(operands);
            let parameter = names(address).next().unwrap_or_default();
            if opcode.starts_with("call") {
                let has_result = operands.starts_with('(');
                let mut named = names(operands);
                let result = has_result.then(|| named.next()).flatten();
                let name = named.next().unwrap_or_default();
                let callee = self.functions.get(name);
                for (index, argument) in named.enumerate() {
                    let values = passed.remove(argument).unwrap_or_default();
                    match callee.and_then(|it| it.parameters.get(index)) {
                        Some(formal) => flow.add(&[(name, formal)], &values),
                        None if READERS.contains(&name) => {}
                        None => flow.escaped.extend(values),
                    }
                }
                let returned = callee.and_then(|it| Some((name, it.result?)));
                passed.extend(result.map(|result| (result, returned.into_iter().collect())));
            } else if opcode.starts_with("st.param") && own_result != Some(parameter) {
                passed.entry(parameter).or_default().extend(places(after));
            } else if opcode.starts_with("st.param") {
                flow.add(&places(address), &places(after));
            } else if opcode.starts_with("ld.param") {
                flow.add(&places(before), passed.get(parameter).unwrap_or(&places(address)));
            } else if WRITERS.iter().any(|writer| opcode.starts_with(writer)) {
                flow.written.extend(places(address));
                flow.escaped.extend(places(after.split('[').next().unwrap_or_default()));
            } else if address.is_empty() && !opcode.starts_with("setp") {
                let end = if operands.starts_with('{') { '}' } else { ',' };
                let (results, inputs) = operands.split_once(end).unwrap_or_default();
                flow.add(&places(results), &places(inputs));
            }
        }
    }
}

impl<'a> Flow<'a> {
    fn add(&mut self, targets: &[Place<'a>], sources: &[Place<'a>]) {
        targets.iter().for_each(|target| self.sources.entry(*target).or_default().extend(sources));
    }

    /// Finds every place whose address may reach one of `ends`.
    fn origins(&self, ends: &[Place<'a>]) -> HashSet<Place<'a>> {
        let (mut found, mut pending) = (HashSet::new(), ends.to_vec());
        while let Some(place) = pending.pop() {
            if found.insert(place) {
                pending.extend(self.sources.get(&place).into_iter().flatten());
            }
        }
        found
    }
}

/// Returns the opcode and operands after any braces, labels and predicate. Directives give `None`.
fn instruction(mut text: &str) -> Option<(&str, &str)> {
    loop {
        text = text.trim_start_matches(|first: char| first.is_whitespace() || "{}".contains(first));
        let (word, rest) = text.split_once(char::is_whitespace)?;
        if !word.starts_with('@') && !word.ends_with(':') {
            return (!word.starts_with('.')).then(|| (word, rest.trim_start()));
        }
        text = rest;
    }
}

fn around_brackets(operands: &str) -> (&str, &str, &str) {
    let (before, rest) = operands.split_once('[').unwrap_or((operands, ""));
    let (inside, after) = rest.split_once(']').unwrap_or_default();
    (before, inside, after)
}

/// Yields the identifiers in `text`, without directives and numbers.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && !"_$%.".contains(it));
    words.filter(|word| word.starts_with(|first: char| first != '.' && !first.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = "
        .version 9.0
        .extern .func (.param .b32 func_retval0) vprintf (.param .b64 vprintf_param_0);
        .const .align 4 .f32 gain;
        .global .align 4 .b8 table[8] = {0, 1};
        .global .attribute(.managed) .align 4 .u32 count;
        .global .align 4 .u32 passed;
        .global .align 4 .u32 returned;
        .global .align 4 .u32 leaked;
        .global .align 4 .u32 pointee;
        .global .align 8 .u64 pointer = generic(pointee);
        .global .align 4 .u32 unused;
        .func (.param .b64 func_retval0) pick(.param .b64 pick_param_0, .param .b64 pick_param_1) {
            ld.param.u64 %rd1, [pick_param_0];
            ld.u32 %r1, [%rd1];
            ld.param.u64 %rd2, [pick_param_1];
            st.u32 [%rd2+4], %r1;
            mov.u64 %rd3, returned;
            st.param.b64 [func_retval0+0], %rd3;
        }
        .visible .entry run(.param .u64 run_param_0) .maxntid 32, 1, 1 {
            .loc 1 2 3
            ld.const.f32 %f1, [gain]; // st.global.u32 [table], 0;
            mov.u64 %rd1, table;
            mov.u64 %rd2, passed;
            { .param .b64 param0; st.param.b64 [param0+0], %rd1; st.param.b64 [param1+0], %rd2;
              call.uni (retval0), pick, (param0, param1); ld.param.b64 %rd3, [retval0+0]; }
            { st.param.b64 [param1+0], %rd1; call.uni (retval0), vprintf, (param1); }
            add.s64 %rd4, %rd3, 4;
        $L__BB0_1:
            @%p1 st.global.u32 [%rd4], 1;
            atom.global.add.u32 %r1, [count], 1;
            ld.global.u64 %rd5, [pointer];
            mov.u64 %rd6, leaked;
            st.global.u64 [%rd5], %rd6;
        }
        .entry never() { st.global.u32 [unused], 1; st.global.u32 [table], 1; }
        .section .debug_info { .b64 unused }";

    #[test]
    fn follows_addresses_through_registers_and_calls() {
        use Access::*;
        let code = code(PTX);
        let expected = [
            ("gain", Read),
            ("table", Read),
            ("pointer", Read),
            ("count", Written),
            ("passed", Written),
            ("returned", Written),
            ("leaked", Escapes),
            ("pointee", Escapes),
        ];
        assert_eq!(Module::parse(&code).accesses(|kernel| kernel == "run"), expected.into());
    }
}
