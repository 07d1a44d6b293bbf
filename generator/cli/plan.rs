//! `kernsmith plan`

use kernsmith::arch::Arch;
use kernsmith::plan::Plan;
use serde_json::json;

use crate::Failure;
use crate::args::SpecArgs;
use crate::output::{self, counted};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    spec: SpecArgs,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let plan = args.spec.plan(false)?;
    if args.json {
        let instances = kernsmith::build::instances(&plan);
        let archs = names(&plan.archs);
        output::print_json(&json!({ "name": plan.name, "archs": archs, "instances": instances }))?;
    } else {
        output::print(&listing(&plan))?;
    }
    Ok(())
}

fn listing(plan: &Plan) -> String {
    let mut lines = Vec::new();
    for unit in &plan.units {
        lines.push(format!("unit {} ({})", unit.name, names(&unit.compilation.archs).join(", ")));
        for instance in unit.instances.iter().map(|&index| &plan.instances[index]) {
            lines.push(format!("  {}", instance.cpp));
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
    lines.join("\n")
}

fn names(archs: &[Arch]) -> Vec<String> {
    archs.iter().map(Arch::to_string).collect()
}
