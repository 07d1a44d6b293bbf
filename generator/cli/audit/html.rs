//! Renders a document and its treemap as one self-contained page.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use kernsmith::atomic;
use kernsmith_audit::report::Node;
use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};

use super::table::{Document, Labels, NoteKind, Priority, Table};
use super::text::{escape_hidden, escape_json, spans};
use crate::Failure;

const GENERATOR: &str = "kernsmith audit";
const STYLE: &str = include_str!("../../../templates/report/page.css");
const SCRIPT: &str = concat!(
    include_str!("../../../templates/report/tree.js"),
    include_str!("../../../templates/report/layout.js"),
    include_str!("../../../templates/report/tiles.js"),
    include_str!("../../../templates/report/page.js"),
);

#[derive(Template)]
#[template(path = "report/page.html")]
struct Page<'a> {
    document: &'a Document,
    alerts: Vec<&'a Table>,
    tables: Vec<&'a Table>,
    /// The tree is JSON with every `<` escaped, so it cannot end its element or open a comment.
    tree: String,
}

/// A node as the array that tree.js reads.
struct Packed<'a>(&'a Node);

impl Serialize for Packed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Node { name, stored_bytes, stored_is_estimate, raw_bytes, used, detail, children } =
            self.0;
        let children: Vec<_> = children.iter().map(Packed).collect();
        let is_estimate = u8::from(*stored_is_estimate);
        (
            escape_hidden(name),
            stored_bytes,
            raw_bytes,
            is_estimate,
            escape_hidden(detail),
            children,
            used.used_bytes,
            used.unused_bytes,
        )
            .serialize(serializer)
    }
}

pub fn render(document: &Document, mut tree: Node) -> anyhow::Result<String> {
    tree.name.clone_from(&document.subject);
    let (alerts, mut tables): (Vec<_>, Vec<_>) =
        document.tables.iter().partition(|table| table.priority == Priority::Alert);
    // Only the findings have notes, so this puts them first among tables of equal priority.
    tables.sort_by_key(|table| (table.priority, !table.has_notes()));
    let tree = escape_json(&serde_json::to_string(&Packed(&tree))?, &['<']);
    Ok(Page { document, alerts, tables, tree }.render()?)
}

/// Hashes a script or style, so that the Content-Security-Policy allows this text and no other.
fn hash(text: &str) -> String {
    BASE64_STANDARD.encode(Sha256::digest(text))
}

/// Refuses a path that cannot take the page, or that holds something else of value.
pub fn check_path<'a>(
    path: &Path,
    mut inputs: impl Iterator<Item = &'a PathBuf>,
) -> Result<(), Failure> {
    let identity = |path: &Path| fs::metadata(path).ok().map(|it| (it.dev(), it.ino()));
    let fault = match path.canonicalize() {
        Err(_) if !folder(path).is_dir() => "is in a folder that does not exist",
        Err(_) => return Ok(()),
        Ok(real) if !real.is_file() => "is not a regular file",
        Ok(real) if is_own_page(&real) => return Ok(()),
        Ok(real) => {
            let is_input = |input: &PathBuf| {
                let is_above = input.canonicalize().is_ok_and(|it| real.starts_with(it));
                is_above || identity(input) == identity(&real)
            };
            let is_html = real.extension().is_some_and(|it| it == "html" || it == "htm");
            if inputs.any(is_input) {
                "would overwrite an input"
            } else if is_html || real.metadata().is_ok_and(|it| it.len() == 0) {
                return Ok(());
            } else {
                // `audit --html *.so` makes the first library the page's path, and no input.
                "would overwrite a file that is not a page"
            }
        }
    };
    let path = escape_hidden(&path.to_string_lossy());
    let help = "name the page to write, such as `--html size.html`";
    Err(Failure::BadInput(format!("error: `--html {path}` {fault}\n  help: {help}")))
}

fn is_own_page(path: &Path) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(256).read_to_end(&mut start)).is_ok()
        && start.starts_with(b"<!DOCTYPE")
        && String::from_utf8_lossy(&start).contains(GENERATOR)
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Replaces the page in one step, so that a reader never sees part of it.
pub fn write(path: &Path, page: &str) -> anyhow::Result<()> {
    // Writing to a link's target keeps the link pointing at the page.
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    atomic::write(&real, page.as_bytes())
        .with_context(|| format!("cannot write {}", escape_hidden(&path.to_string_lossy())))
}
