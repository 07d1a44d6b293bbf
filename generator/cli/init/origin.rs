//! Finds where this program came from, so that a starter project depends on the same Kernsmith.

use std::path::Path;
use std::{env, fs};

use serde_json::Value;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Debug, PartialEq, Eq)]
pub enum Origin {
    Git { url: String, commit: String },
    Checkout,
    Registry,
}

impl Origin {
    pub fn of_this_program() -> Origin {
        let from_git = install_record().and_then(|record| git_origin(&record));
        // A published package lacks the other crates, so finding one shows that this is a checkout.
        let has_checkout = Path::new(CHECKOUT).join("generator/core/Cargo.toml").exists();
        from_git.unwrap_or(if has_checkout { Origin::Checkout } else { Origin::Registry })
    }

    /// Writes the TOML keys of a dependency on the crate in that folder of the repository.
    pub fn dependency(&self, folder: &str) -> String {
        // A JSON string is a TOML string.
        let key = |name: &str, value: &str| format!("{name} = {}", Value::from(value));
        match self {
            Origin::Git { url, commit } => format!("{}, {}", key("git", url), key("rev", commit)),
            Origin::Checkout => key("path", &format!("{CHECKOUT}/{folder}")),
            Origin::Registry => key("version", env!("CARGO_PKG_VERSION")),
        }
    }
}

/// Reads the record that `cargo install` wrote beside the `bin` folder.
fn install_record() -> Option<Value> {
    let root = env::current_exe().ok()?.parent()?.parent()?.to_owned();
    serde_json::from_slice(&fs::read(root.join(".crates2.json")).ok()?).ok()
}

/// Reads a key such as `NAME VERSION (git+URL?branch=main#COMMIT)`.
fn git_origin(record: &Value) -> Option<Origin> {
    let prefix = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"), " (git+");
    let mut packages = record["installs"].as_object()?.keys();
    let source = packages.find_map(|package| package.strip_prefix(prefix)?.strip_suffix(')'))?;
    let (url, commit) = source.rsplit_once('#')?;
    let url = url.split_once('?').map_or(url, |(url, _)| url);
    Some(Origin::Git { url: url.to_owned(), commit: commit.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_package_from_git_gives_a_git_dependency() {
        let dependency = |name: &str, source: &str| {
            let key = format!("{name} {} ({source})", env!("CARGO_PKG_VERSION"));
            let record = serde_json::json!({ "installs": { key: {} } });
            git_origin(&record).map(|origin| origin.dependency("macros"))
        };
        for source in ["git+file:///a%20(b)#12ab", "git+file:///a%20(b)?branch=next#12ab"] {
            let expected = r#"git = "file:///a%20(b)", rev = "12ab""#;
            assert_eq!(dependency("kernsmith-cli", source).unwrap(), expected);
            assert_eq!(dependency("another", source), None);
        }
        assert_eq!(dependency("kernsmith-cli", "path+file:///a"), None);
    }
}
