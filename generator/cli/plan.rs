//! Implements `kernsmith plan`.

use std::path::Path;

use kernsmith::build::{self, Outputs};
use kernsmith_plan::text::shown_on_one_line;
use kernsmith_plan::{Outcome, Plan};
use kernsmith_spec::Goal;
use kernsmith_spec::arch::Arch;
use serde::Serialize;

use crate::args::SpecArgs;
use crate::compile::NvccArgs;
use crate::output::{self, counted};
use crate::{Failure, trim};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    spec: SpecArgs,

    /// Say why each row was kept, merged or dropped; a glob picks rows by kernel or label
    #[arg(long, value_name = "GLOB", num_args = 0..=1, default_missing_value = "*")]
    explain: Option<String>,

    /// Plan for these outputs of `build`
    #[arg(long, value_name = "KIND,...")]
    emit: Vec<Outputs>,

    /// Plan for `generate --sources-only`
    #[arg(long, conflicts_with = "emit")]
    sources_only: bool,

    #[command(flatten)]
    nvcc: NvccArgs,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let of_outputs = Outputs::union(args.emit).unwrap_or_default().goal();
    let options =
        args.spec.options_for(if args.sources_only { Goal::Sources } else { of_outputs }, false);
    // Without a recording, nvcc would only find the stubs' symbols, which a plan does not show.
    let plan = match args.spec.usage.is_empty() {
        true => args.spec.plan_with(&options)?,
        false => trim::plan(&args.spec, &options, &args.nvcc, Path::new(""))?.plan,
    };
    let rows = args.explain.as_deref().map(|glob| explain(&plan, glob)).transpose()?;
    if args.json {
        let (instances, archs) = (build::instances(&plan), names(&plan.archs));
        output::print_json(&Report { name: &plan.name, archs, instances, rows })?;
    } else {
        output::print(&rows.map_or_else(|| listing(&plan), |rows| explanation(&plan, &rows)))?;
    }
    Ok(())
}

#[derive(Serialize)]
struct Report<'a, I> {
    name: &'a str,
    archs: Vec<String>,
    instances: I,
    #[serde(skip_serializing_if = "Option::is_none")]
    rows: Option<Vec<Explained<'a>>>,
}

#[derive(Serialize)]
struct Explained<'a> {
    label: &'a str,
    outcome: &'static str,
    /// This is an index into the report's `instances`. A dropped row has none.
    instance: Option<usize>,
    archs: Vec<String>,
    reachable: bool,
    reasons: Vec<String>,
}

fn explain<'a>(plan: &'a Plan, glob: &str) -> Result<Vec<Explained<'a>>, Failure> {
    let row_outcomes = plan.row_outcomes_matching(glob);
    let rows: Vec<Explained> = row_outcomes
        .map(|row| Explained {
            label: &row.label,
            outcome: match row.outcome {
                Outcome::Kept(_) => "kept",
                Outcome::Merged(_) => "merged",
                Outcome::Trimmed(_) | Outcome::Dropped => "dropped",
            },
            instance: row.outcome.instance(),
            archs: names(&row.archs),
            reachable: row.outcome.instance().is_some() && row.unreachable.is_none(),
            reasons: row.reasons(plan),
        })
        .collect();
    match plan.row_outcomes.first() {
        Some(example) if rows.is_empty() => Err(Failure::BadInput(format!(
            "error: no matrix gives a row that matches `{glob}`\n  help: match a kernel's name \
             or a whole label, such as `{}`; `*` stands for any text",
            example.label
        ))),
        _ => Ok(rows),
    }
}

fn explanation(plan: &Plan, rows: &[Explained]) -> String {
    let mut lines = Vec::new();
    for row in rows {
        lines.push(format!("{:8} {}", row.outcome, row.label));
        let instance = row.instance.map(|index| &plan.instances[index]).map(|instance| {
            format!(
                "{}, in the unit {}",
                shown_on_one_line(&instance.cpp),
                plan.units[instance.unit].name
            )
        });
        lines.extend(instance.iter().chain(&row.reasons).map(|line| format!("         {line}")));
    }
    lines.join("\n")
}

fn listing(plan: &Plan) -> String {
    let mut lines = Vec::new();
    for unit in &plan.units {
        lines.push(format!("unit {} ({})", unit.name, names(&unit.compilation.archs).join(", ")));
        for instance in unit.instances.iter().map(|&index| &plan.instances[index]) {
            lines.push(format!("  {}", shown_on_one_line(&instance.cpp)));
            lines.extend(instance.note.iter().map(|note| format!("    ({note})")));
            lines.extend(instance.requests.iter().map(|request| format!("    {request}")));
        }
        lines.push(String::new());
    }
    let requests = plan.instances.iter().map(|instance| instance.requests.len()).sum();
    lines.push(format!(
        "{}: {} in {} for {}",
        plan.name,
        counted(plan.instances.len(), "instance"),
        counted(plan.units.len(), "unit"),
        counted(requests, "request")
    ));
    let left_out = plan.row_outcomes.iter().filter(|row| row.outcome.instance().is_none()).count();
    if left_out > 0 {
        lines.push(format!("{} dropped; --explain says why", counted(left_out, "row")));
    }
    lines.join("\n")
}

fn names(archs: &[Arch]) -> Vec<String> {
    archs.iter().map(Arch::to_string).collect()
}
