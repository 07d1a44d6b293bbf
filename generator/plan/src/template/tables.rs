//! Turns the rows' versions of an expression into one expression that reads tables.
//!
//! A branch for each row would cost the host compiler time that grows with the square of the rows.

use std::collections::{BTreeMap, HashMap};

use kernsmith_spec::expr::runtime::{CppWithHoles, FLOAT_HOLE};

use crate::KeyValue;

/// More cases than this are divided among functions, each of which is quick to compile.
const CASES_PER_SWITCH: usize = 64;
const VALUES_PER_LINE: usize = 16;

/// The constant arrays of one dispatcher.
#[derive(Default)]
pub(super) struct Tables {
    /// This gives each array's number, by its element type and its values.
    columns: HashMap<(&'static str, Vec<String>), usize>,
}

impl Tables {
    /// Returns the statements that must come before any of the expressions.
    pub fn declarations(self) -> Vec<String> {
        let mut columns = Vec::from_iter(self.columns);
        columns.sort_by_key(|(_, number)| *number);
        let mut lines = vec!["[[maybe_unused]] std::size_t ks_row = 0;".to_owned()];
        for ((kind, values), number) in columns {
            lines.push(format!("[[maybe_unused]] static const {kind} ks_column{number}[] = {{"));
            let rows = values.chunks(VALUES_PER_LINE);
            lines.extend(rows.map(|values| format!("    {},", values.join(", "))));
            lines.push("};".into());
        }
        lines
    }

    /// Returns C++ that evaluates the case which matches the keys at `guards`, which are ascending
    /// positions in `ks_keys`. Keys that no row has may take any case, as no route will match them.
    pub fn by_keys(
        &mut self,
        guards: &[usize],
        cases: &BTreeMap<Vec<&KeyValue>, &CppWithHoles>,
    ) -> String {
        let versions: Vec<&CppWithHoles> = cases.values().copied().collect();
        let cpp = self.by_row(&versions);
        if versions.iter().all(|version| *version == versions[0]) {
            return cpp;
        }
        let values = cases.keys().flatten().map(|value| value.c.to_string());
        let table = self.column("std::int64_t", values.collect());
        let (count, mask) = (cases.len(), guards.iter().map(|key| 1_u64 << key).sum::<u64>());
        format!("(ks_row = ::ks::find_case({table}, {count}, ks_keys, {mask:#x}), {cpp})")
    }

    /// Returns C++ that evaluates the version at `ks_row`, which gives an integer or a bool.
    pub fn by_row(&mut self, versions: &[&CppWithHoles]) -> String {
        let mut rows_by_code: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (row, version) in versions.iter().enumerate() {
            rows_by_code.entry(&version.code).or_default().push(row);
        }
        // All codes put their first varying integer in one column, their second in the next, and so
        // on. A column for each code would be mostly unused.
        let zeros = || vec!["0".to_owned(); versions.len()];
        let mut columns: BTreeMap<(char, usize), Vec<String>> = BTreeMap::new();
        let mut cases = zeros();
        let mut codes = Vec::new();
        for (case, rows) in rows_by_code.values().enumerate() {
            let first = versions[rows[0]];
            let mut taken: HashMap<char, usize> = HashMap::new();
            let mut slots = Vec::new();
            for (index, own @ (hole, _)) in first.constants.iter().enumerate() {
                let varies = rows.iter().any(|&row| versions[row].constants[index] != *own);
                slots.push(varies.then(|| {
                    let slot = (*hole, *taken.entry(*hole).and_modify(|it| *it += 1).or_default());
                    let column = columns.entry(slot).or_insert_with(zeros);
                    for &row in rows {
                        column[row].clone_from(&versions[row].constants[index].1);
                    }
                    slot
                }));
            }
            rows.iter().for_each(|&row| cases[row] = case.to_string());
            codes.push((first, slots));
        }

        let read = |(slot @ (hole, _), values)| (slot, self.cell(hole == FLOAT_HOLE, values));
        let cells: HashMap<(char, usize), String> = columns.into_iter().map(read).collect();
        let fill = |(pattern, slots): (&CppWithHoles, Vec<Option<(char, usize)>>)| {
            let texts = pattern.constants.iter().zip(slots);
            pattern.filled(texts.map(|((_, own), slot)| slot.map_or(own, |slot| &cells[&slot])))
        };
        let mut codes: Vec<String> = codes.into_iter().map(fill).collect();
        if codes.len() <= 1 {
            return codes.pop().unwrap_or_else(|| "0".into());
        }
        let case = self.cell(false, cases);
        let mut divisor = 1;
        while codes.len() > 1 {
            let digit = format!("{case} / {divisor} % {CASES_PER_SWITCH}");
            let is_divided = codes.len() > CASES_PER_SWITCH;
            codes =
                codes.chunks(CASES_PER_SWITCH).map(|it| switch(&digit, it, is_divided)).collect();
            divisor *= CASES_PER_SWITCH;
        }
        codes.remove(0)
    }

    /// Stores `values` in an array, and returns C++ that reads the one at `ks_row`.
    fn cell(&mut self, is_float: bool, values: Vec<String>) -> String {
        let kind = if is_float {
            "double"
        } else if values.iter().all(|value| value.parse::<i32>().is_ok()) {
            "std::int32_t"
        } else {
            "std::int64_t"
        };
        self.column(kind, values) + "[ks_row]"
    }

    fn column(&mut self, kind: &'static str, values: Vec<String>) -> String {
        let next = self.columns.len();
        format!("ks_column{}", self.columns.entry((kind, values)).or_insert(next))
    }
}

fn switch(subject: &str, cases: &[String], stays_apart: bool) -> String {
    let attribute = if stays_apart { " __attribute__((noinline))" } else { "" };
    let mut cpp = format!("[&](){attribute} -> std::int64_t {{\n    switch ({subject}) {{\n");
    for (index, case) in cases.iter().enumerate() {
        let label =
            if index + 1 < cases.len() { format!("case {index}") } else { "default".into() };
        cpp += &format!("      {label}: return {case};\n");
    }
    cpp + "    }\n  }()"
}
