//! Turns an object into an archive member that shares no code by accident.
//!
//! Hidden visibility is not enough: a linker would still merge the template code of two static
//! libraries, or of two units, though their flags or versions differ. The user's writable variables
//! stay global here, and `state` then decides who shares each.

use std::path::Path;
use std::process::Command;

use kernsmith_plan::{Code, Plan};

use super::device_link;
use super::flags::NvccSource;
use super::host::{HostTools, run_binutil};
use crate::emit::{Kind, MARKER};
use crate::error::Result;
use crate::system;

const IN_EVERY_LIBRARY: &str = "src/ks_common.cu";
/// The name of nvcc's intermediate file ends with this. It holds a process id, so an object that
/// kept it would not be reproducible.
const INTERMEDIATE: &str = ".cudafe1.cpp";

pub fn seal(
    plan: &Plan,
    source: &NvccSource<'_>,
    object: &Path,
    member: &Path,
    host: &HostTools,
) -> Result<()> {
    system::create_parent(member)?;
    let mut ld = Command::new(&host.linker);
    run_binutil(ld.args(["-r", "--force-group-allocation", "-o"]).arg(member).arg(object))?;
    rename_initializers(member, host)?;

    // The user's headers may define names that start like the library's.
    let own = match source.file.kind {
        Kind::Device(_) => vec![],
        Kind::Stubs => vec!["*".to_owned()],
        Kind::Entry(entry) => plan.entries[entry].symbols(),
        _ => vec![format!("{}_*", plan.name)],
    };
    let own = own.into_iter().chain([format!("{}_ks_*", plan.name)]);
    let own = own.chain(source.is_relocatable().then(|| format!("{}*", device_link::WRAPPER)));
    let mut options: String = own.map(|name| format!("--keep-global-symbol={name}\n")).collect();
    if source.code() != Code::Family {
        let table = run_binutil(Command::new(&host.objdump).arg("--syms").arg(member))?;
        let symbols = table.lines().filter_map(Symbol::parse);
        options.extend(symbols.filter_map(|symbol| symbol.option(source.exports_cxx)));
    }
    let options_file = object.with_extension("options");
    system::write_with_parents(&options_file, options.as_bytes())?;
    let mut objcopy = Command::new(&host.objcopy);
    objcopy.arg("--wildcard").arg(format!("@{}", options_file.display()));
    if source.file.path == IN_EVERY_LIBRARY {
        // By this section a later build knows the library as Kernsmith's, and may replace it.
        let marker = object.with_extension("marker");
        system::write_with_parents(&marker, MARKER.as_bytes())?;
        objcopy.arg(format!("--add-section=.kernsmith={}", marker.display()));
    }
    run_binutil(objcopy.arg(format!("--strip-symbol=*{INTERMEDIATE}")).arg(member)).map(drop)
}

/// g++ may name the section of a source's static initializers after the intermediate file.
fn rename_initializers(member: &Path, host: &HostTools) -> Result<()> {
    let mut objdump = Command::new(&host.objdump);
    let table = run_binutil(objdump.args(["--section-headers", "--wide"]).arg(member))?;
    for section in table.split_whitespace().filter(|word| word.ends_with(INTERMEDIATE)) {
        if let Some((kind, _)) = section.split_once("._GLOBAL_") {
            let rename = format!("--rename-section={section}={kind}");
            run_binutil(Command::new(&host.objcopy).arg(rename).arg(member))?;
        }
    }
    Ok(())
}

/// Tells whether a section of this name is for writable variables.
pub fn holds_variables(section: &str) -> bool {
    let kinds = [".bss", ".data", ".tbss", ".tdata", ".lbss", ".ldata"];
    // The loader alone writes to tables of addresses, and to the pointers that unwinding reads.
    kinds.iter().any(|kind| section.starts_with(kind))
        && !section.starts_with(".data.rel.ro")
        && !section.contains("DW.ref.")
}

/// A definition with external linkage.
struct Symbol<'a> {
    name: &'a str,
    section: &'a str,
    /// The offset stays in objdump's hexadecimal, since it is only passed on to objcopy.
    offset: &'a str,
    is_function: bool,
    is_hidden: bool,
}

impl<'a> Symbol<'a> {
    /// Reads objdump's `OFFSET FLAGS SECTION<tab>SIZE [VISIBILITY] NAME`.
    fn parse(line: &'a str) -> Option<Self> {
        let (place, size_and_name) = line.split_once('\t')?;
        let (offset, rest) = place.split_once(' ')?;
        let (flags, section) = rest.split_at_checked("gw    F ".len())?;
        let (_, name) = size_and_name.split_once(' ')?;
        let is_external = flags.contains(['g', 'w']) && !section.starts_with('*');
        let is_hidden = name.starts_with(".hidden ") || name.starts_with(".internal ");
        let (name, is_function) = (name.rsplit(' ').next()?, flags.contains('F'));
        is_external.then_some(Symbol { name, section, offset, is_function, is_hidden })
    }

    /// Returns the objcopy option that keeps the symbol visible, or `None` to make it local.
    ///
    /// Under `export: cxx`, a function becomes local like the rest, and gains a weak alias for
    /// other objects to call. So the unit runs its own code and kernels, whatever else is linked.
    fn option(self, exports_cxx: bool) -> Option<String> {
        let Symbol { name, section, offset, is_function, is_hidden } = self;
        let scope = name.strip_prefix("_Z").unwrap_or_default();
        let scope = scope.trim_start_matches(['G', 'V', 'Z', 'N', 'K']);
        let keep = || format!("--keep-global-symbol={name}\n");
        if scope.starts_with("2ks") || scope.starts_with("8ks_entry") {
            None
        } else if holds_variables(section) {
            // nvcc's own variables describe this unit's kernels and lambdas.
            (!name.contains("__device_stub_") && !name.contains("__nv_hdl_")).then(keep)
        } else if !exports_cxx || is_hidden || name.starts_with("_ZZ") {
            None
        } else if is_function {
            Some(format!("--add-symbol={name}={section}:0x{offset},weak,function\n"))
        } else {
            Some(keep())
        }
    }
}
