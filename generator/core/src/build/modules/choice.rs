//! Decides which of a PTX module's kernels and variables the spec asked for.

use std::collections::{HashMap, HashSet};

use kernsmith_plan::{Module, Plan};
use kernsmith_spec::arch::Arch;

use super::ptx::Ptx;
use crate::build::demangle::{demangled_name, kernel_name, template_of};
use crate::emit::modules::{kernels_for, pointer};
use crate::error::{Error, Result};

/// Returns the PTX of those. `baseline` is what the source gives without its unnamed instances.
pub fn cut(
    plan: &Plan,
    module: &Module,
    arch: Arch,
    whole: &Ptx,
    baseline: Option<&Ptx>,
) -> Result<String> {
    let (pointers, all) = (whole.pointers(), HashSet::<&str>::from_iter(whole.kernels()));
    let mut kernels: HashMap<&str, Vec<&str>> = HashMap::new();
    let (mut texts, mut own_pointers) = (Vec::new(), HashSet::new());
    for (index, kernel) in kernels_for(module, arch) {
        let instance = &plan.instances[kernel.instance];
        let Some(name) = &kernel.name else {
            texts.push(instance.cpp.as_str());
            continue;
        };
        let entry = pointers.get(pointer(index).as_str()).filter(|entry| all.contains(*entry));
        let entry = entry.ok_or_else(|| {
            Error::failed(format!(
                "`{}` is not a `__global__` function that the headers define\n  request: {}\n  \
                 asked for at: {}",
                instance.cpp,
                instance.requests[0],
                plan.sources.place(instance.span)
            ))
        })?;
        add_name(&mut kernels, entry, name);
        own_pointers.insert(pointer(index));
    }
    let mut variables = Vec::new();
    if !texts.is_empty() {
        for kernel in brought_by(&texts, whole, baseline) {
            add_name(&mut kernels, kernel, kernel);
        }
        // A program may look up a variable of the text by name, though no kernel uses it.
        let known: HashSet<String> =
            baseline.into_iter().flat_map(Ptx::variables).map(demangled_name).collect();
        let is_new =
            |name: &&str| !known.contains(&demangled_name(name)) && !own_pointers.contains(*name);
        variables.extend(whole.variables().filter(is_new).filter(|name| !name.starts_with('$')));
    }
    let keeps_all = whole.has_debug_information();
    let unrenamed = all.iter().filter(|name| keeps_all && !kernels.contains_key(*name));
    let mut names: Vec<&str> = kernels.values().flatten().chain(unrenamed).copied().collect();
    names.sort_unstable();
    if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(Error::failed(format!(
            "two kernels of the module `{}` would be called `{}`\n  help: change `symbol`",
            module.unit.name, pair[0]
        )));
    }
    Ok(whole.keep(&kernels, &variables))
}

fn add_name<'a>(kernels: &mut HashMap<&'a str, Vec<&'a str>>, entry: &'a str, name: &'a str) {
    let names = kernels.entry(entry).or_default();
    if !names.contains(&name) {
        names.push(name);
    }
}

/// Lists the kernels that the texts add to those of the headers. A header may also instantiate a
/// template itself, so such an instantiation counts if a text names its template or adds another.
fn brought_by<'p>(texts: &[&str], whole: &'p Ptx, baseline: Option<&Ptx>) -> Vec<&'p str> {
    let known: HashSet<String> =
        baseline.into_iter().flat_map(Ptx::kernels).map(demangled_name).collect();
    let (old, mut new): (Vec<&str>, Vec<&str>) =
        whole.kernels().partition(|it| known.contains(&demangled_name(it)));
    let template = |kernel: &str| {
        let name = kernel_name(kernel);
        name.contains('<').then(|| template_of(&name).rsplit("::").next().map(String::from))?
    };
    let words =
        texts.iter().flat_map(|text| text.split(|it: char| !it.is_alphanumeric() && it != '_'));
    let wanted: HashSet<String> =
        words.map(String::from).chain(new.iter().filter_map(|it| template(it))).collect();
    let named = baseline.map(Ptx::pointers).unwrap_or_default();
    let is_named = |kernel: &str| named.values().any(|entry| *entry == kernel);
    new.extend(
        old.into_iter()
            .filter(|it| !is_named(it) && template(it).is_some_and(|it| wanted.contains(&it))),
    );
    new
}
