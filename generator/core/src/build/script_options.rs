//! Distributes a build script's `set`, `only` and `skip` options among its libraries.
//!
//! Each library gets the options that apply to it. The first library also gets those that apply to
//! none, so that planning it reports them as errors.

use kernsmith_plan::Planned;
use kernsmith_spec::Options;
use wildmatch::WildMatch;

use crate::pipeline::SpecFile;

/// Returns each library's plan, with the options that it got.
pub fn plan_all(specs: &[SpecFile], options: &Options) -> Result<Vec<(Planned, Options)>, String> {
    let Options { set, only, skip, .. } = options;
    if specs.len() == 1 {
        return Ok(vec![(specs[0].plan(options, false)?, options.clone())]);
    }
    let plain = Options { set: vec![], only: vec![], skip: vec![], ..options.clone() };
    let mut each = vec![plain; specs.len()];
    let plan_each = |each: &[Options]| -> Result<Vec<Planned>, String> {
        specs.iter().zip(each).map(|(spec, options)| spec.plan(options, false)).collect()
    };

    let mut all = plan_each(&each)?;
    if !set.is_empty() {
        for (index, options) in each.iter_mut().enumerate() {
            options.set = applicable(set, &all, index, has_let);
        }
        all = plan_each(&each)?;
    }
    if !(only.is_empty() && skip.is_empty()) {
        for (index, options) in each.iter_mut().enumerate() {
            options.only = applicable(only, &all, index, has_match);
            options.skip = applicable(skip, &all, index, has_match);
            if options.only.is_empty() && !only.is_empty() {
                options.skip.push("*".to_owned());
            }
        }
        all = plan_each(&each)?;
    }
    Ok(all.into_iter().zip(each).collect())
}

fn applicable(
    options: &[String],
    all: &[Planned],
    index: usize,
    uses: fn(&Planned, &str) -> bool,
) -> Vec<String> {
    let is_unused = |option| !all.iter().any(|planned| uses(planned, option));
    let is_for_it = |option| uses(&all[index], option) || (index == 0 && is_unused(option));
    options.iter().filter(|&option| is_for_it(option)).cloned().collect()
}

fn has_let(planned: &Planned, setting: &str) -> bool {
    let name = setting.split('=').next().unwrap_or_default().trim();
    planned.lets.iter().any(|known| known == name)
}

fn has_match(planned: &Planned, glob: &str) -> bool {
    let glob = WildMatch::new(glob);
    let mut labels = planned.plan.row_outcomes.iter().map(|row| &row.label);
    labels.any(|label| glob.matches(label) || label.split('/').take(1).any(|k| glob.matches(k)))
}
