//! Finds which of a unit's instances each of its compiled kernels may belong to.

use std::collections::BTreeMap;

use super::agreement::{Agreement, has_name_of};
use crate::names::syntax::Term;

pub enum InstanceName {
    /// The instance is a `__global__` function, so its name is the kernel's.
    Kernel(Term),
    /// The instance is a host function, which launches kernels with other names.
    Launcher(Term),
    Text,
}

/// Returns, for each kernel, the indices of the instances that it may belong to. An error is the
/// index of an instance that the unit lacks.
pub fn candidates(instances: &[InstanceName], kernels: &[Term]) -> Result<Vec<Vec<usize>>, usize> {
    let mut found = named(instances, kernels)?;
    let mut templates: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (index, kernel) in kernels.iter().enumerate().filter(|(i, _)| found[*i].is_empty()) {
        templates.entry(kernel.template()).or_default().push(index);
    }
    let unnamed =
        (0..instances.len()).filter(|&i| !matches!(instances[i], InstanceName::Kernel(_)));
    let unnamed: Vec<usize> = unnamed.collect();
    for members in templates.values() {
        let terms: Vec<&Term> = members.iter().map(|&index| &kernels[index]).collect();
        let by_rule = |rule| launched(instances, &unnamed, &terms, rule);
        let matched = by_rule(starts_with_arguments).or_else(|| by_rule(holds_arguments));
        let matched = matched.unwrap_or_else(|| vec![unnamed.clone(); members.len()]);
        members.iter().zip(matched).for_each(|(&kernel, matched)| found[kernel] = matched);
    }
    Ok(found)
}

fn named(instances: &[InstanceName], kernels: &[Term]) -> Result<Vec<Vec<usize>>, usize> {
    let mut found: Vec<Vec<(usize, Agreement)>> = kernels.iter().map(|_| Vec::new()).collect();
    for (index, instance) in instances.iter().enumerate() {
        let InstanceName::Kernel(written) = instance else { continue };
        // An inline namespace, `using` or `extern "C"` may give the kernel other qualifiers.
        let is_qualified_alike = kernels.iter().any(|each| has_name_of(written, each));
        let written = &if is_qualified_alike { written.clone() } else { written.unqualified() };
        let same_name = kernels.iter().enumerate().filter(|(_, each)| has_name_of(written, each));
        let agreeing =
            same_name.filter_map(|(at, kernel)| Some((at, Agreement::of([written], [kernel])?)));
        let mut agreeing: Vec<_> = agreeing.collect();
        if agreeing.is_empty() {
            return Err(index);
        }
        // An instance that certainly matches one kernel is not a candidate for any other.
        if agreeing.iter().any(|(_, agreement)| !agreement.is_uncertain) {
            agreeing.retain(|(_, agreement)| !agreement.is_uncertain);
        }
        agreeing.into_iter().for_each(|(at, agreement)| found[at].push((index, agreement)));
    }
    Ok(found.iter().map(|all| best(all)).collect())
}

fn best(all: &[(usize, Agreement)]) -> Vec<usize> {
    let is_weaker = |one: &Agreement| all.iter().any(|(_, other)| other.confirms_more_than(one));
    all.iter().filter(|(_, one)| !is_weaker(one)).map(|(index, _)| *index).collect()
}

type Rule = fn(&Term, &Term) -> Option<Agreement>;

/// Pairs one template's kernels with launchers by their arguments. A launcher need not pass them
/// on as they are, so the rule is believed only if it accounts for every kernel, and for every
/// instance of each launcher that it involves.
fn launched(
    instances: &[InstanceName],
    unnamed: &[usize],
    kernels: &[&Term],
    rule: Rule,
) -> Option<Vec<Vec<usize>>> {
    let launchers = unnamed.iter().filter_map(|&index| match &instances[index] {
        InstanceName::Launcher(term) if term.arguments().next().is_some() => Some((index, term)),
        _ => None,
    });
    let launchers: BTreeMap<usize, &Term> = launchers.collect();
    let mut is_used = vec![false; instances.len()];
    let mut found = Vec::new();
    for kernel in kernels {
        let agreeing = launchers.iter().filter_map(|(&i, term)| Some((i, rule(term, kernel)?)));
        let agreeing = best(&agreeing.collect::<Vec<_>>());
        agreeing.iter().for_each(|&index| is_used[index] = true);
        found.push(Some(agreeing).filter(|all| !all.is_empty())?);
    }
    let mut usage = BTreeMap::new();
    let is_even = |(&index, term): (&usize, &&Term)| {
        *usage.entry(term.template()).or_insert(is_used[index]) == is_used[index]
    };
    launchers.iter().all(is_even).then_some(found)
}

fn starts_with_arguments(launcher: &Term, kernel: &Term) -> Option<Agreement> {
    Agreement::of(launcher.arguments(), kernel.arguments()).filter(Agreement::confirms_any)
}

/// Looks for the launcher's arguments among the kernel's, in any order and at any depth. So
/// `run<half, 128>` matches `kernel<Traits<128, 4, half>>`.
fn holds_arguments(launcher: &Term, kernel: &Term) -> Option<Agreement> {
    let mut unused: Vec<&Term> = kernel.arguments().collect();
    let mut next = 0;
    while let Some(term) = unused.get(next) {
        unused.extend(term.arguments());
        next += 1;
    }
    for argument in launcher.arguments() {
        let is_same =
            |term: &&Term| Agreement::of([argument], [*term]).is_some_and(|a| !a.is_uncertain);
        unused.swap_remove(unused.iter().position(is_same)?);
    }
    Some(Agreement::default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(
        kind: fn(Term) -> InstanceName,
        instances: &[&str],
        kernels: &[&str],
    ) -> Result<Vec<Vec<usize>>, usize> {
        let instances: Vec<_> = instances.iter().map(|cpp| kind(Term::parse(cpp))).collect();
        candidates(&instances, &kernels.iter().map(|name| Term::parse(name)).collect::<Vec<_>>())
    }

    #[test]
    fn a_kernel_is_known_in_another_spelling() {
        let written = ["k<std::int8_t, 128u>", "k<std::uint8_t, 128>", "::n::k<Alias, 64>"];
        let kernels =
            ["n::k<float, 64, true>", "n::k<unsigned char, (long)128>", "n::k<signed char, 128>"];
        assert_eq!(
            run(InstanceName::Kernel, &written, &kernels),
            Ok(vec![vec![2], vec![1], vec![0]])
        );
    }

    #[test]
    fn enumerators_are_not_guessed() {
        let written = ["k<Mode::A, 1>", "k<Mode::B, 1>", "k<Mode::B, 2>"];
        let kernels = ["k<(Mode)0, 1>", "k<(Mode)1, 1>", "k<(Mode)1, 2>"];
        let expected = vec![vec![0, 1], vec![0, 1], vec![2]];
        assert_eq!(run(InstanceName::Kernel, &written, &kernels), Ok(expected));
    }

    #[test]
    fn an_instance_without_its_kernel_is_an_error() {
        assert_eq!(run(InstanceName::Kernel, &["k<1>", "k<2>"], &["k<1>", "k<3>"]), Err(1));
    }

    #[test]
    fn a_launcher_is_known_by_the_arguments_that_it_passes_on() {
        let written = ["run<__half, 96>", "run<float, 96>", "run<float, 32>"];
        let kernels = ["k<T<32, 4, float>>", "k<T<96, 4, float>>", "k<T<96, 4, __half>>", "tidy"];
        let expected = vec![vec![2], vec![1], vec![0], vec![0, 1, 2]];
        assert_eq!(run(InstanceName::Launcher, &written, &kernels), Ok(expected));
    }

    #[test]
    fn a_launcher_that_changes_its_arguments_is_not_guessed() {
        let found = run(InstanceName::Launcher, &["run<64>", "run<128>"], &["k<128>", "k<256>"]);
        assert_eq!(found, Ok(vec![vec![0, 1], vec![0, 1]]));
    }
}
