//! Implements `kernsmith cmake`.

use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use anyhow::Context;
use kernsmith::atomic;
use kernsmith::emit::MARKER;
use kernsmith_spec::Goal;

use crate::args::{SpecArgs, ToolchainArgs};
use crate::{Failure, output};

const FUNCTIONS: &str = concat!(
    include_str!("../../templates/cmake/shared.cmake"),
    include_str!("../../templates/cmake/add_library.cmake"),
    include_str!("../../templates/cmake/target_sources.cmake"),
);
const PACKAGE: [(&str, &str); 2] = [
    ("KernsmithConfig.cmake", include_str!("../../templates/cmake/KernsmithConfig.cmake")),
    (
        "KernsmithConfigVersion.cmake",
        include_str!("../../templates/cmake/KernsmithConfigVersion.cmake"),
    ),
];
const PACKAGE_FOLDER: &str = "share/cmake/Kernsmith";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write the files that `find_package(Kernsmith)` looks for
    Install {
        /// Write under this folder [default: the one that holds this program's `bin`]
        #[arg(long, value_name = "DIR")]
        prefix: Option<PathBuf>,
    },
    /// Print the CMake functions. Installed packages of every version call this.
    #[command(hide = true)]
    Functions,
    /// Print what those functions must know of a library before it is built
    #[command(hide = true)]
    Describe {
        #[command(flatten)]
        spec: Box<SpecArgs>,
        #[command(flatten)]
        toolchain: ToolchainArgs,
        #[arg(long)]
        sources_only: bool,
    },
}

pub fn run(args: Args) -> Result<(), Failure> {
    let text = match args.action {
        Action::Install { prefix } => install(prefix)?,
        Action::Functions => FUNCTIONS.to_owned(),
        Action::Describe { spec, toolchain, sources_only: true } => {
            let plan = spec.plan_with(&spec.options_for(Goal::Sources, false))?;
            kernsmith::build::describe_sources_to_cmake(&plan, || toolchain.search())?
        }
        Action::Describe { spec, toolchain, sources_only: false } => {
            kernsmith::build::describe_to_cmake(&spec.plan(true)?, &toolchain.find()?)?
        }
    };
    Ok(output::print(&text)?)
}

fn install(prefix: Option<PathBuf>) -> Result<String, Failure> {
    let program = env::current_exe().context("cannot find this program")?;
    let bin = program.parent().unwrap_or(&program);
    let prefix = prefix.unwrap_or_else(|| prefix_of(bin).to_owned());
    let prefix = path::absolute(prefix).context("cannot find the prefix")?;
    let folder = prefix.join(PACKAGE_FOLDER);
    PACKAGE.iter().try_for_each(|(name, _)| refuse_to_overwrite(&folder.join(name)))?;

    let hint = bin.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$");
    let find_program = format!(
        "find_program(Kernsmith_EXECUTABLE kernsmith NO_CMAKE_FIND_ROOT_PATH\n  \
         HINTS \"{hint}\" \"${{CMAKE_CURRENT_LIST_DIR}}/../../../bin\")"
    );
    let mut report = String::new();
    for (name, text) in PACKAGE {
        let path = folder.join(name);
        let text = text.replace("$FIND_PROGRAM", &find_program);
        atomic::write(&path, text.as_bytes()).map_err(|cause| {
            Failure::Failed(anyhow::anyhow!(
                "cannot write {}: {cause}\n  help: choose another folder with --prefix",
                path.display()
            ))
        })?;
        report += &format!("wrote {}\n", path.display());
    }
    let search_path = env::var_os("PATH").unwrap_or_default();
    if !env::split_paths(&search_path).any(|folder| prefix_of(&folder) == prefix) {
        report += &format!("\nAdd {} to CMAKE_PREFIX_PATH.", prefix.display());
    }
    Ok(report)
}

/// Returns the prefix that `find_package` searches when `folder` is on `PATH`.
fn prefix_of(folder: &Path) -> &Path {
    folder
        .parent()
        .filter(|_| folder.ends_with("bin") || folder.ends_with("sbin"))
        .unwrap_or(folder)
}

fn refuse_to_overwrite(path: &Path) -> Result<(), Failure> {
    let problem = match fs::read(path) {
        Ok(bytes) if String::from_utf8_lossy(&bytes).contains(MARKER) => return Ok(()),
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
        Ok(_) => "Kernsmith did not write it".to_owned(),
        Err(cause) => cause.to_string(),
    };
    Err(Failure::BadInput(format!(
        "error: refusing to write {}: {problem}\n  help: move it away, or choose another --prefix",
        path.display()
    )))
}
