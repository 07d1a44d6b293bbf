//! Tells the macros what build.rs built, through one `cargo::rustc-env` variable for each library.
//! Unlike a file in `OUT_DIR`, a variable is gone as soon as build.rs stops building that library.

use std::env;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::cfg::CfgOption;
use super::module::digest;

const PREFIX: &str = "KERNSMITH_LIBRARY_";

/// The package being built, as cargo describes it to build.rs and to rustc alike.
#[derive(Clone, Debug)]
pub struct Package {
    pub name: String,
    pub folder: PathBuf,
}

impl Package {
    pub fn from_cargo() -> Package {
        let folder = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or(".".into()));
        Package {
            name: env::var("CARGO_PKG_NAME").unwrap_or_default(),
            folder: folder.canonicalize().unwrap_or(folder),
        }
    }

    /// Returns a file's canonical path relative to the package, so that the package can move.
    pub fn relative(&self, path: &Path) -> PathBuf {
        let path = self.folder.join(path);
        let path = path.canonicalize().unwrap_or(path);
        let mut up = PathBuf::new();
        for ancestor in self.folder.ancestors() {
            match path.strip_prefix(ancestor) {
                Ok(down) if ancestor.parent().is_some() => return up.join(down),
                _ => up.push(".."),
            }
        }
        path
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    package: String,
    file: String,
    /// A YAML spec has no module.
    pub(super) module: Option<String>,
    pub(super) fingerprint: String,
    /// These cfgs were both read by the module and true.
    pub(super) holding: Vec<CfgOption>,
    /// There is no library if cfgs removed every kernel.
    pub(super) library: Option<String>,
}

impl Record {
    pub fn new(package: &Package, file: &Path) -> Record {
        Record {
            package: package.name.clone(),
            file: package.relative(file).to_string_lossy().into_owned(),
            ..Record::default()
        }
    }

    pub fn announce(&self, library: Option<&str>) {
        let record = Record { library: library.map(str::to_owned), ..self.clone() };
        let json = serde_json::to_string(&record).unwrap_or_default();
        println!("cargo::rustc-env={PREFIX}{}={json}", digest(json.as_bytes()));
    }

    /// Reads this package's records. The environment may hold other packages' too, because
    /// `cargo test` passes its variables on to the builds that tests start.
    pub fn announced(package: &Package) -> Vec<Record> {
        let mut values: Vec<_> = env::vars_os()
            .filter(|(name, _)| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
            .collect();
        values.sort();
        let parsed =
            values.iter().filter_map(|(_, json)| serde_json::from_str(json.to_str()?).ok());
        parsed.filter(|record: &Record| record.package == package.name).collect()
    }

    pub(super) fn is_of(&self, relative: &Path) -> bool {
        self.file == relative.to_string_lossy()
    }
}
