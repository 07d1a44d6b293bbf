//! What the scan finds in nvcc's output, against cuobjdump and against the source.

use std::fs;
use std::path::Path;

use kernsmith_audit::summary;
use kernsmith_binary::fatbin::{Compression, Kind};
use kernsmith_binary::layout::Layout;
use kernsmith_binary::model::{Audit, Contents, Function, RawParts};
use kernsmith_binary::{inventory, scan};

use crate::fixtures::{self, KERNELS, Mode, TABLE_BYTES};
use test_support::audit::cuobjdump::{self, Cubin};

const USUAL: [&str; 3] = ["sm_80 cubin", "sm_80 ptx", "sm_90 cubin"];
/// Of `shuffle`.
const FRAME_BYTES: u32 = 256;

fn audit(file: &Path) -> Audit {
    scan::scan(inventory::of_paths(&[file.to_owned()], &()).unwrap(), &()).unwrap()
}

fn of_kind(audit: &Audit, kind: Kind) -> impl Iterator<Item = &Contents> {
    let modules = audit.inventory.modules.iter().zip(&audit.contents);
    modules.filter(move |(module, _)| module.kind == kind).map(|(_, contents)| contents)
}

fn name(audit: &Audit, function: &Function) -> String {
    audit.names[function.name as usize].to_string()
}

fn cubins(audit: &Audit) -> Vec<Cubin> {
    let entry = |f: &Function| (name(audit, f), f.resources.filter(|_| f.is_kernel));
    of_kind(audit, Kind::Cubin).map(|cubin| cubin.functions.iter().map(entry).collect()).collect()
}

fn ptx_kernels(audit: &Audit) -> Vec<Vec<String>> {
    let kernels = |ptx: &Contents| {
        ptx.functions.iter().filter(|f| f.is_kernel).map(|f| name(audit, f)).collect()
    };
    of_kind(audit, Kind::Ptx).map(kernels).collect()
}

/// Requires `copies` of each of `archs`, and that every module adds up.
#[track_caller]
fn checked(mode: Mode, archs: &[&str], copies: usize) -> Audit {
    let audit = audit(&fixtures::path(mode));
    let report = summary::summarise(&audit);
    let found: Vec<_> = report.archs.iter().map(|a| format!("{} {}", a.arch, a.kind)).collect();
    assert_eq!(found, archs);
    for arch in &report.archs {
        let kernels = if arch.kind == "lto" { 0 } else { KERNELS };
        assert_eq!((arch.count, arch.kernels), (copies, copies * kernels), "{arch:?}");
    }
    let raw_bytes: u64 = report.raw_breakdown.iter().map(|part| part.bytes).sum();
    assert_eq!(raw_bytes, report.device.raw_bytes);
    let mut raw = Vec::new();
    for (index, module) in audit.inventory.modules.iter().enumerate() {
        let RawParts { code, parameters, data, names, debug, other } = audit.contents[index].parts;
        assert_eq!(code + parameters + data + names + debug + other, module.raw_bytes);
        assert_eq!(debug > 0, matches!(mode, Mode::Debug | Mode::LineInfo));
        scan::raw(&audit.inventory, index, &mut raw).unwrap();
        let mut pieces = Layout::of(module.kind, &raw).unwrap().pieces;
        pieces.sort_by_key(|piece| piece.bytes.start);
        assert!(pieces.windows(2).all(|pair| pair[0].bytes.end <= pair[1].bytes.start));
    }
    audit
}

#[track_caller]
fn agreeing(mode: Mode, archs: &[&str], copies: usize) -> Audit {
    let (audit, file) = (checked(mode, archs, copies), fixtures::path(mode));
    assert_eq!(cubins(&audit), cuobjdump::cubins(&file));
    assert_eq!(ptx_kernels(&audit), cuobjdump::ptx_kernels(&file));
    audit
}

#[test]
fn objects_agree_however_they_are_compressed() {
    for (mode, compression) in [
        (Mode::Uncompressed, Compression::None),
        (Mode::Lz4, Compression::Lz4),
        (Mode::Zstd, Compression::Zstd),
    ] {
        let audit = agreeing(mode, &USUAL, 1);
        assert!(audit.inventory.modules.iter().all(|module| module.compression == compression));
    }
}

#[test]
fn fat_binaries_agree() {
    agreeing(Mode::Fatbin, &USUAL, 1);
    agreeing(Mode::Suffixes, &["sm_90a cubin", "sm_100f cubin"], 1);
    agreeing(Mode::PtxOnly, &["sm_80 ptx"], 1);
    agreeing(Mode::DeviceLinked, &["sm_90 cubin"], 1);
    agreeing(Mode::Lto, &["sm_90 lto"], 1);
}

#[test]
fn debug_builds_agree() {
    agreeing(Mode::LineInfo, &USUAL, 1);
    agreeing(Mode::Debug, &USUAL, 1);
}

#[test]
fn bare_modules_agree() {
    agreeing(Mode::Cubin, &["sm_90a cubin"], 1);
    // cuobjdump does not read PTX files.
    let text = fs::read_to_string(fixtures::path(Mode::Ptx)).unwrap();
    assert_eq!(ptx_kernels(&checked(Mode::Ptx, &["sm_80 ptx"], 1)), [cuobjdump::entries(&text)]);
}

#[test]
fn archives_libraries_and_executables_agree() {
    let archive = agreeing(Mode::Archive, &USUAL, 2);
    // Nor does it read thin archives.
    assert_eq!(cubins(&checked(Mode::ThinArchive, &USUAL, 2)), cubins(&archive));
    agreeing(Mode::SharedLibrary, &USUAL, 1);
    agreeing(Mode::Executable, &USUAL, 1);
}

#[test]
fn relocatable_code_agrees_and_has_its_device_functions() {
    let (audit, file) = (checked(Mode::Rdc, &USUAL, 1), fixtures::path(Mode::Rdc));
    let mut expected = cuobjdump::cubins(&file);
    // Before a device link cuobjdump gives no stack, where we give the kernel's own frame.
    for (name, resources) in expected.iter_mut().flatten() {
        if name.contains("shuffle") {
            resources.as_mut().unwrap().stack_bytes += FRAME_BYTES;
        }
    }
    assert_eq!(cubins(&audit), expected);
    assert_eq!(ptx_kernels(&audit), cuobjdump::ptx_kernels(&file));
    assert!(cubins(&audit).iter().all(|cubin| cubin["_Z5blendfi"].is_none()));
}

#[test]
fn variables_are_found_once_and_by_content() {
    let audits = [Mode::Zstd, Mode::Rdc, Mode::Suffixes].map(|mode| audit(&fixtures::path(mode)));
    let mut digests = Vec::new();
    for audit in &audits {
        for cubin in of_kind(audit, Kind::Cubin) {
            let mut data: Vec<_> =
                cubin.data.iter().map(|d| (&*audit.names[d.name as usize], d.raw_bytes)).collect();
            data.sort_unstable();
            assert_eq!(data, [("noise_table", TABLE_BYTES), ("weights", 16)]);
            // The rest is the table's address. sm_100 lists all three under two names.
            assert!((16..=32).contains(&(cubin.parts.data - TABLE_BYTES)), "{:?}", cubin.parts);
            digests.extend(cubin.data.iter().map(|datum| datum.digest));
            assert_eq!(cubin.source.as_deref(), Some("sample.cu"));
        }
    }
    digests.sort_unstable();
    digests.dedup();
    assert_eq!(digests.len(), 2);
}

#[test]
fn a_kernel_owns_every_copy_of_its_name() {
    for mode in [Mode::Zstd, Mode::Suffixes] {
        let audit = audit(&fixtures::path(mode));
        let mut raw = Vec::new();
        for (index, contents) in audit.contents.iter().enumerate() {
            scan::raw(&audit.inventory, index, &mut raw).unwrap();
            let is_it = |function: &&Function| name(&audit, function) == "look_up";
            let kernel = contents.functions.iter().find(is_it).unwrap();
            let expected = if audit.inventory.modules[index].kind == Kind::Ptx {
                str::from_utf8(&raw).unwrap().matches("look_up").count() * "look_up".len()
            } else {
                let strings = raw.split_inclusive(|byte| *byte == 0);
                strings.filter(|string| string.ends_with(b"look_up\0")).map(<[u8]>::len).sum()
            };
            assert_eq!(kernel.name_bytes, expected as u64, "{mode:?} {index}");
        }
    }
}
