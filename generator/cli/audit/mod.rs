//! Implements `kernsmith audit`.

mod budget;
mod changes;
mod content;
mod html;
mod markdown;
mod of_spec;
pub(crate) mod progress;
mod table;
mod terminal;
pub(crate) mod text;

use std::path::{Path, PathBuf};

use kernsmith_audit::group::{self, Key};
use kernsmith_audit::names::Names;
use kernsmith_audit::report::{Budget, Grouping, Report};
use kernsmith_audit::usage::{self, Recording};
use kernsmith_audit::what_if::{self, Edit};
use kernsmith_audit::{diff, slim, summary, tree, waste};
use kernsmith_binary::model::{Audit, Unread};
use kernsmith_binary::{error, inventory, scan};
use kernsmith_spec::budget::Limit;

use self::content::{Lengths, View};
use self::of_spec::{SpecOptions, TemporaryLibrary};
use self::progress::Bar;
use crate::{Failure, output};

const SCREEN: Lengths = Lengths { rows: 10, findings: 5 };
const ASKED_ROWS: usize = 20;
const PAGE: Lengths = Lengths { rows: 25, findings: usize::MAX };

#[derive(clap::Args)]
pub struct Args {
    /// Objects, archives, libraries, executables, cubins, fatbins, PTX, wheels, conda packages,
    /// tarballs or folders; or one spec, whose library is built first
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// Group the device code by arch, file, unit, template, kernel, argument, spec or axis
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    by: Vec<Key>,

    /// Show the N largest rows of each list; 0 shows all
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Show what changed since this file or folder
    #[arg(long, value_name = "OLD")]
    diff: Option<PathBuf>,

    /// Show which bytes the runs in this file of `kernsmith record` used
    #[arg(long, value_name = "FILE")]
    usage: Vec<PathBuf>,

    /// Exit with 1 above this size: 50MB for the files, device=200KB for stored device code
    #[arg(long, value_name = "SIZE")]
    budget: Vec<Limit>,

    /// Measure a change without a rebuild: drop=sm_80, drop=ptx, keep=sm_90, compress=size,
    /// remove=GLOB, dedupe=kernels; or what `slim` would write: arch=sm_90, usage, strip
    #[arg(long, value_name = "CHANGE")]
    what_if: Vec<Edit>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,

    /// Also write a self-contained page with a treemap
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    #[command(flatten)]
    spec: SpecOptions,

    #[arg(skip)]
    built: Option<TemporaryLibrary>,
}

pub fn run(mut args: Args) -> Result<(), Failure> {
    if let Some(path) = &args.html {
        html::check_path(path, args.files.iter().chain(&args.diff))?;
    }
    match &args.files[..] {
        // A generated Rust file may hold PTX, and is then audited as it is.
        [spec] if of_spec::is_named_like_spec(spec) && read(&args.files, &Bar::new()).is_err() => {
            let built = args.spec.build(spec)?;
            (args.files, args.built) = (vec![built.path.clone()], Some(built));
        }
        _ => args.spec.refuse()?,
    }
    let bar = Bar::new();
    let recording = (!args.usage.is_empty()).then(|| Recording::read(&args.usage)).transpose()?;
    let mut audit = read(&args.files, &bar)?;
    if let Some(recording) = &recording {
        usage::mark(&mut audit, &args.files, recording, &bar)?;
    }
    let names = Names::new(&audit);
    let mut report = args.answer(&audit, &names, recording.as_ref(), &bar)?;

    let has_question = !args.by.is_empty() || args.diff.is_some() || !args.what_if.is_empty();
    let shows_overview = !has_question && !args.json;
    let mut templates = None;
    if shows_overview || args.html.is_some() || !args.budget.is_empty() {
        let grouping = group::by(&audit, &names, Key::Template)?;
        report.budgets = check(&args.budget, &report, &grouping);
        templates = Some(grouping);
    }
    if shows_overview || args.html.is_some() || args.json {
        bar.spin("looking for waste");
        (report.duplicates, report.findings) = waste::find(&audit, &names)?;
        let nvidia = if slim::is_all_nvidia(&audit.inventory) { " --nvidia" } else { "" };
        for finding in &mut report.findings {
            finding.slim =
                finding.slim.take().and_then(|flags| args.slim_command(&(flags + nvidia)));
        }
    }
    if let Some(path) = &args.html {
        bar.spin("drawing the page");
        let lengths = args.lengths(PAGE);
        let view = View { lengths, templates: templates.as_ref(), is_complete: true };
        let page = html::render(&content::document(&report, view), tree::tree(&audit, &names))?;
        html::write(path, &page)?;
    }
    drop(bar);

    args.print(&mut report, templates.as_ref().filter(|_| shows_overview))?;
    let help = match report.unread.first() {
        Some(Unread { name, .. }) if report.budgets.iter().any(|it| it.unread_bytes > 0) => {
            format!("unpack or leave out what was not read, such as {name}, and audit the folder")
        }
        _ => "make these smaller, or raise `--budget`".to_owned(),
    };
    budget::enforce(&report.budgets, &help)
}

/// Checks a library that `build` made against its spec's `budget`.
pub fn check_library(library: &Path, limits: &[Limit]) -> Result<Vec<Budget>, Failure> {
    if limits.is_empty() {
        return Ok(Vec::new());
    }
    let audit = read(&[library.to_owned()], &Bar::new())?;
    let names = Names::new(&audit);
    // A manifest that cannot be matched to the kernels must not hide the verdict.
    let kernels = group::by(&audit, &names, Key::Spec)
        .or_else(|_| group::by(&audit, &names, Key::Template))?;
    Ok(check(limits, &summary::summarise(&audit), &kernels))
}

pub fn enforce_library(library: &Path, budgets: &[Budget]) -> Result<(), Failure> {
    let library = text::shell_word(&library.to_string_lossy());
    let help =
        format!("build less, or raise `budget`; `kernsmith audit {library}` says what to cut");
    budget::enforce(budgets, &help)
}

fn read(paths: &[PathBuf], bar: &Bar) -> error::Result<Audit> {
    scan::scan(inventory::of_paths(paths, bar)?, bar)
}

fn check(limits: &[Limit], report: &Report, grouping: &Grouping) -> Vec<Budget> {
    limits.iter().map(|limit| budget::check(limit, report, &grouping.groups)).collect()
}

impl Args {
    /// Makes a report with the summary, and whatever `--by`, `--diff` and `--what-if` ask for.
    fn answer(
        &self,
        audit: &Audit,
        names: &Names,
        recording: Option<&Recording>,
        bar: &Bar,
    ) -> Result<Report, Failure> {
        let mut report = summary::summarise(audit);
        bar.spin("reading names");
        for key in &self.by {
            report.by.push(group::by(audit, names, *key)?);
        }
        if let Some(old) = &self.diff {
            let old = read(std::slice::from_ref(old), bar)?;
            bar.spin("comparing");
            report.diff = Some(diff::diff(&old, audit));
        }
        if !self.what_if.is_empty() {
            let inputs = what_if::Inputs { paths: &self.files, recording };
            let mut what_if = what_if::run(audit, names, &self.what_if, inputs, bar)?;
            what_if.slim = what_if.slim.and_then(|flags| self.slim_command(&flags));
            let verdicts = self
                .budget
                .iter()
                .map(|limit| budget::what_if_verdict(limit, what_if.after, &report));
            what_if.notes.extend(verdicts);
            report.what_if = Some(what_if);
        }
        Ok(report)
    }

    /// Spells the command that applies `flags`, if `slim` takes such files.
    fn slim_command(&self, flags: &str) -> Option<String> {
        // A leading `./` keeps a name that starts with a dash from being read as a flag.
        let word = |path: &PathBuf| {
            let is_like_flag = path.to_string_lossy().starts_with('-');
            text::shell_word(
                &Path::new(if is_like_flag { "." } else { "" }).join(path).to_string_lossy(),
            )
        };
        let paths = match &self.files[..] {
            [folder] if folder.is_dir() => {
                let mut beside = folder.canonicalize().ok()?.into_os_string();
                beside.push("-slim");
                format!("{} -o {}", word(folder), word(&beside.into()))
            }
            [file] => format!("{} -o slim/", word(file)),
            _ => "FILE -o slim/".to_owned(),
        };
        let usage: Vec<_> =
            self.usage.iter().map(|it| format!("{} {}", slim::USAGE_FLAG, word(it))).collect();
        let flags = flags.replace(slim::USAGE_FLAG, &usage.join(" "));
        let is_possible = !flags.is_empty() && self.files.iter().any(|file| slim::accepts(file));
        (is_possible && self.built.is_none()).then(|| format!("kernsmith slim {paths} {flags}"))
    }

    fn most(&self) -> Option<usize> {
        self.top.map(|top| if top == 0 { usize::MAX } else { top })
    }

    fn lengths(&self, default: Lengths) -> Lengths {
        self.most().map_or(default, |most| Lengths { rows: most, findings: most })
    }

    fn print(&self, report: &mut Report, templates: Option<&Grouping>) -> anyhow::Result<()> {
        if self.json {
            if !report.unread.is_empty() {
                output::note("note: `unread` lists files that may hold device code");
            } else if report.archs.is_empty() {
                output::note("note: there is no device code");
            }
            report.truncate(self.most().unwrap_or(usize::MAX));
            return output::print(&text::escape_json(&serde_json::to_string_pretty(report)?, &[]));
        }
        let rows = if self.by.is_empty() { SCREEN.rows } else { ASKED_ROWS };
        let lengths = self.lengths(Lengths { rows, ..SCREEN });
        let document = content::document(report, View { lengths, templates, is_complete: false });
        output::print(&if self.markdown {
            markdown::render(&document)
        } else {
            terminal::render(&document, terminal::Terminal::of_stdout())
        })
    }
}

impl From<error::Error> for Failure {
    fn from(mut first: error::Error) -> Self {
        let others = std::mem::take(&mut first.others);
        let line =
            |error: error::Error| format!("error: {}\n", text::escape_hidden(&error.to_string()));
        Failure::BadInput([first].into_iter().chain(others).map(line).collect())
    }
}
