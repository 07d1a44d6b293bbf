//! Decides which instances made the recorded launches.
//!
//! A kernel's name does not tell, since many instances may have one helper. So each launch's callers
//! narrow down the instances that reach its kernel. Where they leave several, all of those are kept.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use kernsmith_spec::{Launches, RecordedLaunch};

use super::probe::{HostFacts, is_launching};
use crate::build::demangle::{demangled_name, kernel_name, template_of};

type Instances = BTreeSet<usize>;

pub struct Ran {
    pub instances: Instances,
    /// This many of them might go if the recorded program had had its symbol table.
    pub for_lack_of_symbols: usize,
}

/// Each map gives the instances that have something of this name.
#[derive(Default)]
struct Index {
    defining: HashMap<String, Instances>,
    reaching: HashMap<String, Instances>,
    reaching_kernel: HashMap<String, Instances>,
    reaching_template: HashMap<String, Instances>,
}

pub fn instances_that_ran(facts: &BTreeMap<usize, HostFacts>, recorded: &Launches) -> Ran {
    let index = Index::new(facts);
    let mut sure: Instances =
        recorded.outer_callers.iter().flat_map(|it| look_up(&index.defining, it)).collect();
    let mut guessed = Instances::new();
    for launch in &recorded.launches {
        let (suspects, is_guess) = index.suspects(launch, facts);
        if is_guess { &mut guessed } else { &mut sure }.extend(suspects);
        sure.extend(launch.callers.iter().flat_map(|caller| look_up(&index.defining, caller)));
    }
    Ran { for_lack_of_symbols: guessed.difference(&sure).count(), instances: &sure | &guessed }
}

impl Index {
    fn new(facts: &BTreeMap<usize, HostFacts>) -> Index {
        let mut by_symbol: HashMap<&str, Instances> = HashMap::new();
        let mut index = Index::default();
        for (&instance, facts) in facts {
            for (name, _) in &facts.functions {
                index.defining.entry(function_name(name)).or_default().insert(instance);
            }
            // Every launch passes through CUDA's own functions, so they tell nothing.
            for name in facts
                .reached
                .iter()
                .filter(|name| !is_launching(name) && !name.starts_with("__cuda"))
            {
                by_symbol.entry(name).or_default().insert(instance);
            }
        }
        for (symbol, instances) in by_symbol {
            let kernel = kernel_name(symbol);
            index.reaching.entry(function_name(symbol)).or_default().extend(&instances);
            index
                .reaching_template
                .entry(template_of(&kernel).into())
                .or_default()
                .extend(&instances);
            index.reaching_kernel.entry(kernel).or_default().extend(instances);
        }
        index
    }

    /// Returns the instances that may have made the launch, and whether a missing symbol left
    /// several.
    fn suspects(
        &self,
        launch: &RecordedLaunch,
        facts: &BTreeMap<usize, HostFacts>,
    ) -> (Instances, bool) {
        let (kernel, lacks_symbols) =
            (kernel_name(&launch.kernel), launch.callers.iter().any(String::is_empty));
        // Without callers to go by, a kernel whose arguments are spelt otherwise must not be missed.
        let alike = || self.reaching_template.get(template_of(&kernel)).filter(|_| lacks_symbols);
        let holders = self.reaching_kernel.get(&kernel).or_else(alike);
        let mut suspects = holders.cloned().unwrap_or_default();
        for caller in &launch.callers {
            let reaching = look_up(&self.reaching, caller);
            let narrowed = if suspects.is_empty() { reaching } else { &suspects & &reaching };
            if !narrowed.is_empty() {
                suspects = narrowed;
            }
            let owners = look_up(&self.defining, caller);
            if !owners.is_empty() {
                // The owner may have had another instance inlined, or jumped to it.
                let reached = owners.iter().flat_map(|owner| &facts[owner].reached);
                let called = reached.flat_map(|name| look_up(&self.defining, name));
                suspects
                    .extend(called.filter(|it| holders.is_none_or(|holders| holders.contains(it))));
                return (suspects, false);
            }
        }
        let is_guess = lacks_symbols && suspects.len() > 1;
        (suspects, is_guess)
    }
}

/// `caller` has one function's symbols, with spaces between them.
fn look_up(map: &HashMap<String, Instances>, caller: &str) -> Instances {
    caller
        .split_whitespace()
        .filter_map(|name| map.get(&function_name(name)))
        .flatten()
        .copied()
        .collect()
}

/// Drops what differs between two builds of a function: the suffix of an optimised copy, such as
/// `.isra.0`, and the hash in an unnamed namespace.
fn function_name(symbol: &str) -> String {
    let symbol = symbol.split('.').next().unwrap_or_default();
    let has_hash = symbol.contains("_GLOBAL__N") || symbol.contains("_INTERNAL_");
    if has_hash { demangled_name(symbol) } else { symbol.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each instance is its function, then what that reaches. Each launch is a kernel, then its
    /// callers, of which `?` has no symbol.
    fn ran(instances: &[&str], launches: &[&str]) -> (Vec<usize>, usize) {
        let facts = |text: &&str| HostFacts {
            functions: vec![(text.split(' ').next().unwrap().into(), false)],
            reached: text.split(' ').map(String::from).collect(),
            has_state: false,
        };
        let launch = |text: &&str| {
            let mut words = text.split(' ').map(|word| word.replace('?', ""));
            RecordedLaunch { kernel: words.next().unwrap(), callers: words.collect() }
        };
        let recorded =
            Launches { launches: launches.iter().map(launch).collect(), ..Launches::default() };
        let ran = instances_that_ran(&instances.iter().map(facts).enumerate().collect(), &recorded);
        (Vec::from_iter(ran.instances), ran.for_lack_of_symbols)
    }

    const THREE: [&str; 3] = ["a inner_a own_a helper", "b inner_b own_b helper", "c helper"];

    #[test]
    fn a_shared_kernel_counts_only_for_its_caller() {
        assert_eq!(ran(&THREE, &["own_a a main", "helper a main"]), (vec![0], 0));
        assert_eq!(ran(&THREE, &["own_a a main", "helper b main"]), (vec![0, 1], 0));
        assert_eq!(ran(&THREE, &["unrelated main"]), (vec![], 0));
    }

    #[test]
    fn an_instance_that_jumped_away_is_known_by_what_it_jumped_to() {
        assert_eq!(ran(&THREE, &["helper inner_b.isra.0 main"]), (vec![1], 0));
        assert_eq!(ran(&["a b", "b own"], &["own a main"]), (vec![0, 1], 0));
    }

    #[test]
    fn without_symbols_all_that_have_the_kernel_are_kept() {
        assert_eq!(ran(&THREE, &["own_a ?", "helper ?"]), (vec![0, 1, 2], 2));
        assert_eq!(ran(&["a _Z1kILi1EEvv", "b other"], &["_Z1kILj1EEvv ?"]), (vec![0], 0));
    }
}
