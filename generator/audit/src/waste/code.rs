//! Finds repeated kernels, long names, and the lambdas that cause both.

use kernsmith_binary::error::Result;
use kernsmith_binary::model::{Audit, Function, NameId};
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::sample::Excess;
use super::{Context, largest};
use crate::report::Finding;
use crate::what_if::cut::Removal;
use crate::wording::count;

/// A kernel whose one template argument is a named struct has a mangled name of about this length.
const SHORT_NAME_BYTES: usize = 100;

const SAME_NAME_REMEDY: &str = "Each unit that launches a template kernel gets its own copy, and \
    the host linker keeps them all. Launch it from one .cu file, through a host function that the \
    others call. Or compile with -rdc=true, as the device linker keeps one copy of a kernel that \
    is not static.";
const SAME_CODE_REMEDY: &str = "Their template arguments differ in ways that do not change the \
    code. Map those to one before the launch, such as every type that is only copied to the \
    unsigned integer of its size, and launch from one .cu file.";
const LAMBDA_REMEDY: &str = "A lambda is a new type in every function that holds it, and its name \
    spells that function out. Pass a struct with a __device__ operator(), declared at namespace \
    scope and templated only on what its code needs.";
const NAMES_REMEDY: &str = "A cubin repeats a kernel's name for each of its sections. Give long \
    template arguments a short name with `struct Short : Long<...> {};` (an alias is spelt out).";

/// A list of functions, each with the index of its module.
type Functions<'a> = [(usize, &'a Function)];

pub(super) fn find(context: &Context) -> Result<Vec<Finding>> {
    let audit = context.audit;
    let [same_name, new_name] = context.scopes.redundant_functions(audit);
    let all = || {
        let contents = audit.contents.iter().enumerate();
        contents.flat_map(|(module, contents)| contents.functions.iter().map(move |f| (module, f)))
    };
    let long: Vec<_> = all().filter(|(_, function)| is_long(audit, function.name)).collect();
    let of_same_name = [(whole(&same_name), removal_rate(audit, &same_name)?)];
    let new_name_rate = removal_rate(audit, &new_name)?;
    let name_rate =
        in_names(audit, &long).rate(audit, |module, raw| Some(shortened(audit, module, raw)))?;

    let has_lambda: Vec<_> =
        (0..audit.names.len() as NameId).map(|id| context.names.is_lambda(id)).collect();
    let is_lambda = |(_, function): &(usize, &Function)| has_lambda[function.name as usize];
    let lambdas: Vec<_> = all().filter(is_lambda).collect();
    let copies: Vec<_> = new_name.iter().copied().filter(is_lambda).collect();
    let is_copy: FxHashSet<_> = copies.iter().map(|(module, f)| (*module, f.name)).collect();
    let mut others = lambdas.clone();
    others.retain(|(module, function)| !is_copy.contains(&(*module, function.name)));
    let of_lambdas = [(whole(&copies), new_name_rate), (in_names(audit, &others), name_rate)];

    let finding = |kind,
                   functions: &Functions,
                   what: &str,
                   parts: &[(Excess, f64)],
                   remedy: &str| Finding {
        kind,
        title: format!("{} {what}", count(functions.len(), "kernel")),
        stored_bytes: parts.iter().map(|(excess, rate)| excess.stored_bytes(audit, *rate)).sum(),
        stored_is_estimate: true,
        raw_bytes: parts.iter().map(|(excess, _)| excess.raw_bytes()).sum(),
        examples: examples(context, functions),
        remedy: remedy.into(),
        what_if: None,
        slim: None,
    };
    let of_new_name = [(whole(&new_name), new_name_rate)];
    let of_long = [(in_names(audit, &long), name_rate)];
    let too_long = format!("with a name of over {SHORT_NAME_BYTES} characters");
    let what = "that another unit already has";
    let repeated = finding("repeated_kernels", &same_name, what, &of_same_name, SAME_NAME_REMEDY);
    let what = "with the same code as one of another name";
    let identical = finding("identical_code", &new_name, what, &of_new_name, SAME_CODE_REMEDY);
    Ok(vec![
        Finding { what_if: Some("dedupe=kernels".into()), ..repeated },
        Finding { what_if: Some("dedupe=code".into()), ..identical },
        finding("lambdas", &lambdas, "instantiated through lambdas", &of_lambdas, LAMBDA_REMEDY),
        finding("long_names", &long, &too_long, &of_long, NAMES_REMEDY),
    ])
}

pub(super) fn whole(functions: &Functions) -> Excess {
    functions.iter().map(|(module, function)| (*module, function.raw_bytes)).collect()
}

fn in_names(audit: &Audit, functions: &Functions) -> Excess {
    let excess = |function: &Function| {
        let length = audit.names[function.name as usize].len().max(SHORT_NAME_BYTES) as u64;
        function.name_bytes - function.name_bytes * SHORT_NAME_BYTES as u64 / length
    };
    functions.iter().map(|(module, function)| (*module, excess(function))).collect()
}

fn is_long(audit: &Audit, name: NameId) -> bool {
    audit.names[name as usize].len() > SHORT_NAME_BYTES
}

pub(super) fn removal_rate(audit: &Audit, functions: &Functions) -> Result<f64> {
    whole(functions).rate(audit, |module, raw| {
        let own = functions.iter().filter(|(home, _)| *home == module);
        let removal =
            Removal { functions: own.map(|(_, f)| f.name).collect(), ..Removal::default() };
        removal.apply(audit, audit.inventory.modules[module].kind, raw)
    })
}

/// Rewrites a module with each long name cut short, and kept distinct by a few digits.
fn shortened(audit: &Audit, module: usize, raw: &[u8]) -> Vec<u8> {
    let functions = audit.contents[module].functions.iter().filter(|f| is_long(audit, f.name));
    let long: FxHashSet<&[u8]> =
        functions.map(|f| audit.names[f.name as usize].as_bytes()).collect();
    let (mut out, mut done) = (Vec::with_capacity(raw.len()), 0);
    for start in memchr::memmem::find_iter(raw, b"_Z") {
        if start < done {
            continue;
        }
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
        let word = &raw[start..][..raw[start..].iter().take_while(is_in_name).count()];
        let name = &word[..memchr::memmem::rfind(word, b"_param_").unwrap_or(word.len())];
        out.extend_from_slice(&raw[done..start]);
        if long.contains(name) {
            let digits = format!("{:04}", xxh3_64(name) % 10_000);
            out.extend_from_slice(&name[..SHORT_NAME_BYTES - digits.len()]);
            out.extend_from_slice(digits.as_bytes());
            out.extend_from_slice(&word[name.len()..]);
        } else {
            out.extend_from_slice(word);
        }
        done = start + word.len();
    }
    out.extend_from_slice(&raw[done..]);
    out
}

/// Names the templates that have the most bytes among `functions`.
pub(super) fn examples(context: &Context, functions: &Functions) -> Vec<String> {
    let mut bytes = vec![0; context.audit.names.len()];
    for (_, function) in functions {
        bytes[function.name as usize] += function.raw_bytes;
    }
    let named = (0..).zip(bytes).filter(|(_, bytes)| *bytes > 0);
    largest(named.map(|(name, bytes)| (context.names.template(name), bytes)))
}
