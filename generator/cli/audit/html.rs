//! A document and its treemap, as one page that loads nothing.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::Context;
use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use kernsmith_audit::report::Node;
use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};

use super::table::{Document, Labels, NoteKind, Role, Table};
use super::text::{inert_json, spans, visible};
use crate::Failure;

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
    /// JSON, without a `<` to end its element or to open a comment.
    tree: String,
}

/// A node as the array that tree.js reads.
struct Packed<'a>(&'a Node);

impl Serialize for Packed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Node { name, stored_bytes, stored_is_estimate, raw_bytes, detail, children } = self.0;
        let children: Vec<_> = children.iter().map(Packed).collect();
        let is_estimate = u8::from(*stored_is_estimate);
        (visible(name), stored_bytes, raw_bytes, is_estimate, visible(detail), children)
            .serialize(serializer)
    }
}

pub fn render(document: &Document, mut tree: Node) -> anyhow::Result<String> {
    tree.name.clone_from(&document.subject);
    let (alerts, mut tables): (Vec<_>, Vec<_>) =
        document.tables.iter().partition(|table| table.role == Role::Alert);
    // Findings have notes.
    tables.sort_by_key(|table| (table.role, !table.has_notes()));
    let tree = inert_json(&serde_json::to_string(&Packed(&tree))?, &['<']);
    Ok(Page { document, alerts, tables, tree }.render()?)
}

/// By which the Content-Security-Policy allows this text and no other.
fn hash(text: &str) -> String {
    BASE64_STANDARD.encode(Sha256::digest(text))
}

/// Refuses a path that cannot take the page, or that is one of `inputs` by any name.
pub fn check_path<'a>(
    path: &Path,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<(), Failure> {
    let identity = |path: &Path| fs::metadata(path).ok().map(|it| (it.dev(), it.ino()));
    let own = identity(path);
    let fault = if own.is_some() && !path.is_file() {
        "is not a regular file"
    } else if own.is_some() && inputs.into_iter().any(|input| identity(input) == own) {
        "would overwrite an input"
    } else if own.is_some() && !is_page(path) {
        "would overwrite a file that is not a page"
    } else if !folder(path).is_dir() {
        "is in a folder that does not exist"
    } else {
        return Ok(());
    };
    let path = visible(&path.to_string_lossy());
    let help = "name the page to write, such as `--html size.html`";
    Err(Failure::BadInput(format!("error: `--html {path}` {fault}\n  help: {help}")))
}

/// `audit --html *.so` makes the first library the page's path, and no input.
fn is_page(path: &Path) -> bool {
    let is_html = |it: &OsStr| it.eq_ignore_ascii_case("html") || it.eq_ignore_ascii_case("htm");
    let mut start = Vec::new();
    let is_read = File::open(path).and_then(|file| file.take(9).read_to_end(&mut start)).is_ok();
    let is_named = path.canonicalize().is_ok_and(|real| real.extension().is_some_and(is_html));
    is_named || is_read && (start.is_empty() || start == b"<!DOCTYPE")
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A reader sees the old page or the new one, never a part.
pub fn write(path: &Path, page: &str) -> anyhow::Result<()> {
    let write = || -> std::io::Result<()> {
        // A link keeps pointing at the page.
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let anyone = Permissions::from_mode(0o666);
        let mut file = tempfile::Builder::new().permissions(anyone).tempfile_in(folder(&path))?;
        file.write_all(page.as_bytes())?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", visible(&path.to_string_lossy())))
}
