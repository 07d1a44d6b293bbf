//! Names the tuning file of a spec, and finds one that a rename has left behind.

use std::fs;
use std::path::{Path, PathBuf};

use super::tuning::{Tuning, starts_with};

const YAML_EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// Says where one library's tuning file is, whether or not it exists.
#[derive(Clone, Debug)]
pub struct TuningPath {
    pub path: PathBuf,
    spec: PathBuf,
    /// These are the tuning files of all the libraries in `spec`.
    of_spec: Vec<PathBuf>,
}

impl TuningPath {
    /// The tuning file of `norms.yaml` is `norms.tuning.yaml`.
    pub fn of_yaml(spec: &Path) -> TuningPath {
        let path = plain(spec);
        TuningPath { of_spec: vec![path.clone()], path, spec: spec.into() }
    }

    /// The tuning file of `kernels.rs` is `kernels.tuning.yaml`. If another library could claim
    /// that name, it also has the module's path, as in `kernels.gpu.tuning.yaml`. `all` has the
    /// path of each library module in the file, such as `outer::gpu`.
    pub fn of_module(source: &Path, module: &str, all: &[String]) -> TuningPath {
        let has_namesake = YAML_EXTENSIONS.iter().any(|it| source.with_extension(it).is_file());
        let path_of = |module: &str| match all.len() > 1 || has_namesake {
            true => source.with_extension(format!("{}.tuning.yaml", module.replace("::", "."))),
            false => plain(source),
        };
        let of_spec = all.iter().map(|module| path_of(module)).collect();
        TuningPath { path: path_of(module), spec: source.into(), of_spec }
    }

    /// Returns the default folder of `tune`, which is `norms.tune` beside `norms.tuning.yaml`.
    pub fn working_folder(&self) -> PathBuf {
        self.path.with_extension("").with_extension("tune")
    }

    /// Finds a tuning file beside the spec that belongs to no spec, as after the spec was renamed.
    pub(super) fn orphan(&self) -> Option<PathBuf> {
        let spec = &self.spec;
        let entries = fs::read_dir(Path::new(".").join(spec).parent()?).ok()?.flatten();
        let files: Vec<PathBuf> = entries.map(|it| spec.with_file_name(it.file_name())).collect();
        let is_orphan = |path: &&PathBuf| {
            path.file_stem().is_some_and(|stem| stem.as_encoded_bytes().ends_with(b"tuning"))
                && path.is_file()
                && (**path == self.path.with_extension("yml") || starts_with(path, Tuning::HEADING))
                && !self.of_spec.contains(path)
                && !files.iter().any(|other| other != spec && may_own(other, path))
        };
        files.iter().filter(is_orphan).min().cloned()
    }
}

fn plain(spec: &Path) -> PathBuf {
    spec.with_extension("tuning.yaml")
}

/// Judges by the names alone, since the other file is not read.
fn may_own(file: &Path, tuning: &Path) -> bool {
    match file.extension().and_then(|it| it.to_str()) {
        Some("rs") => {
            let name = |path: &Path| path.file_name().unwrap_or_default().to_owned();
            let (file, tuning) = (name(file), name(tuning));
            let stem_and_dot = &file.as_encoded_bytes()[..file.len() - "rs".len()];
            tuning.as_encoded_bytes().starts_with(stem_and_dot)
        }
        Some(extension) => YAML_EXTENSIONS.contains(&extension) && plain(file) == tuning,
        None => false,
    }
}
