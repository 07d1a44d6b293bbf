mod cfgs;
mod editor;
mod files;
mod shapes;

use std::path::{Path, PathBuf};

use kernsmith_plan::Plan;
use kernsmith_spec::{Options, Source};

use super::cfg::CfgOption;
use super::file::{self, Library};
use super::record::Package;

fn specs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/specs").canonicalize().unwrap()
}

fn package() -> Package {
    Package { name: "my-crate".into(), folder: specs() }
}

fn options() -> Options {
    Options { archs: vec!["sm_80,sm_90".into()], ..Options::default() }
}

fn read_at(path: &str, text: &str, features: &[&str]) -> Result<Vec<Library>, String> {
    let holds = |it: &CfgOption| it.value.as_deref().is_some_and(|value| features.contains(&value));
    file::read(Source { path: path.into(), text: text.into() }, &package(), &holds)
}

fn plans(text: &str, features: &[&str]) -> Result<Vec<Plan>, String> {
    let libraries = read_at("lib.rs", text, features)?;
    let filled = libraries.iter().filter(|library| !library.is_empty());
    filled.map(|library| Ok(library.plan(&options(), false)?.plan)).collect()
}

#[track_caller]
fn plan(text: &str, features: &[&str]) -> Plan {
    plans(text, features).unwrap_or_else(|report| panic!("{report}")).remove(0)
}

#[track_caller]
fn requests(text: &str, features: &[&str]) -> Vec<String> {
    let plans = plans(text, features).unwrap_or_else(|report| panic!("{report}"));
    let instances = plans.into_iter().flat_map(|plan| plan.instances);
    let mut labels: Vec<String> = instances.flat_map(|instance| instance.requests).collect();
    labels.sort();
    labels
}
