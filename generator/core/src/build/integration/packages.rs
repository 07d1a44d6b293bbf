//! Writes the CMake package and the pkg-config files, which say how to link a library.

use std::path::{Path, PathBuf};

use askama::Template;
use kernsmith_plan::Plan;
use kernsmith_spec::{Cudart, Export};

use crate::build::libraries::{self, UserLibraries};
use crate::build::link;
use crate::emit::MARKER;
use crate::error::Result;
use crate::toolchain::Toolchain;

/// `kernsmith_install` replaces this placeholder with the project's own include path.
const INSTALLED_INCLUDE: &str = "@include_from_lib@";

/// What a program needs to compile against a library and link it, besides the library's own files.
#[derive(Clone)]
struct LinkRequirements<'a> {
    plan: &'a Plan,
    toolchain: &'a Toolchain,
    /// The CUDA runtime is given by its file name alone.
    cudart: String,
    /// The spec's `flags` name these libraries with `-l`.
    named: Vec<String>,
    /// The spec's `flags` name these folders with `-L`.
    folders: Vec<PathBuf>,
    /// The static library needs these system libraries, linked after the CUDA runtime.
    system: Vec<&'static str>,
    /// These folders hold the user's headers that `NAME.cuh` includes.
    headers: Vec<&'a PathBuf>,
    include_from_lib: &'static str,
    pc_home: PcFolder,
}

/// How a `.pc` file names its own folder. pkg-config pastes that into the flags with only its
/// spaces escaped, and then splits them as a shell would.
#[derive(Clone)]
struct PcFolder {
    path: String,
    /// This quote goes around each flag that holds `path`.
    quote: &'static str,
}

impl PcFolder {
    fn movable(quote: &'static str) -> Self {
        PcFolder { path: "${pcfiledir}".to_owned(), quote }
    }

    /// Uses `${pcfiledir}`, which keeps the file movable, if a quote protects the folder's name.
    fn of(folder: &Path) -> Self {
        let name = folder.to_string_lossy();
        let quotes = [("", "'\"\\\t"), ("\"", "\"\\ "), ("'", "' ")];
        let quote = quotes.into_iter().find(|(_, spoilt)| !name.contains(|c| spoilt.contains(c)));
        match quote.filter(|_| !name.contains("${")) {
            Some((quote, _)) => PcFolder::movable(quote),
            None => PcFolder { path: pc_path(folder), quote: "" },
        }
    }
}

#[derive(Template)]
#[template(path = "cmake/package.cmake", escape = "none")]
struct CmakePackage<'a> {
    usage: &'a LinkRequirements<'a>,
}

#[derive(Template)]
#[template(path = "pkg-config/package.pc", escape = "none")]
struct PkgConfig<'a> {
    usage: &'a LinkRequirements<'a>,
    archive_only: bool,
}

#[derive(Template)]
#[template(path = "cmake/description.cmake", escape = "none")]
struct Description<'a> {
    usage: &'a LinkRequirements<'a>,
    installed: [String; 3],
}

pub fn paths(Plan { name, .. }: &Plan) -> [String; 3] {
    [
        format!("lib/cmake/{name}/{name}Config.cmake"),
        format!("lib/pkgconfig/{name}.pc"),
        format!("lib/pkgconfig/{name}-static.pc"),
    ]
}

/// Returns each file's path and text. `dir` is the output folder's absolute path.
pub fn files(plan: &Plan, toolchain: &Toolchain, dir: &Path) -> Result<Vec<(String, String)>> {
    let pc_home = PcFolder::of(&dir.join("lib/pkgconfig"));
    let usage = LinkRequirements { pc_home, ..LinkRequirements::new(plan, toolchain)? };
    Ok(paths(plan).into_iter().zip(usage.texts()).collect())
}

/// Returns CMake code with what `kernsmith_add_library` must know before the library is built.
pub fn describe_to_cmake(plan: &Plan, toolchain: &Toolchain) -> Result<String> {
    let usage = LinkRequirements::new(plan, toolchain)?;
    // An installed package must not lead back to the source tree.
    let installed =
        LinkRequirements { headers: vec![], include_from_lib: INSTALLED_INCLUDE, ..usage.clone() };
    Ok(Description { usage: &usage, installed: installed.texts() }.to_string())
}

impl<'a> LinkRequirements<'a> {
    fn new(plan: &'a Plan, toolchain: &'a Toolchain) -> Result<Self> {
        let cudart = link::cudart(plan, toolchain)?;
        let UserLibraries { names, mut folders, .. } = UserLibraries::new(plan, toolchain);
        // The toolkit may be elsewhere by the time that the package is used.
        folders.retain(|folder| *folder != toolchain.lib);
        let cxx_runtime =
            if libraries::may_need_cxx_runtime(plan) { &["stdc++", "m"][..] } else { &[] };
        let headers = plan.search.include_dirs.iter().chain(&plan.search.homes);
        Ok(LinkRequirements {
            plan,
            toolchain,
            cudart: cudart.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            named: names,
            folders,
            system: [cxx_runtime, &libraries::SYSTEM].concat(),
            headers: headers.filter(|_| plan.export == Export::Cxx).collect(),
            include_from_lib: "../include",
            pc_home: PcFolder::movable(""),
        })
    }

    /// Renders the three files, in the order of `paths`.
    fn texts(&self) -> [String; 3] {
        let pkg_config = |archive_only| PkgConfig { usage: self, archive_only }.to_string() + "\n";
        [CmakePackage { usage: self }.to_string() + "\n", pkg_config(false), pkg_config(true)]
    }

    fn banner(&self) -> String {
        format!("{MARKER} from {}. Do not edit.", self.plan.origin)
    }

    fn exports_cxx(&self) -> bool {
        self.plan.export == Export::Cxx
    }

    fn has_shared_cudart(&self) -> bool {
        self.plan.cudart == Cudart::Shared
    }

    /// Tells whether the library links libcuda, which a machine without a GPU may lack.
    fn needs_driver(&self) -> bool {
        self.named.iter().any(|name| name == "cuda")
    }

    /// Returns the toolkit's root, which is the folder above its `include`.
    fn toolkit(&self) -> &Path {
        self.toolchain.include.parent().unwrap_or(&self.toolchain.include)
    }
}

/// Quotes `text` as one CMake argument.
pub(super) fn quoted(text: &str) -> String {
    format!("\"{}\"", escaped(text, |c| "\\\"$".contains(c)))
}

pub(super) fn cmake_path(path: &Path) -> String {
    quoted(&path.to_string_lossy())
}

/// Escapes a path as one word of a `.pc` file, which has no way to hold a line break.
fn pc_path(path: &Path) -> String {
    let text = path.to_string_lossy().replace(char::is_control, "?");
    escaped(&text, |c| " \\\"'#{".contains(c))
}

fn escaped(text: &str, is_special: impl Fn(char) -> bool) -> String {
    text.chars().flat_map(|c| is_special(c).then_some('\\').into_iter().chain([c])).collect()
}
