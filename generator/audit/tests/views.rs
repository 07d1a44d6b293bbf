//! Groupings, diffs and trees of audits whose figures are known.

use kernsmith_audit::group::{self, Key};
use kernsmith_audit::names::Names;
use kernsmith_audit::report::{Change, Node};
use kernsmith_audit::{diff, estimate, tree};
use kernsmith_binary::blob::Blob;
use kernsmith_binary::fatbin::{Arch, Compression, Kind, Module};
use kernsmith_binary::model::*;

const DOUBLE: &str = "_Z5scaleIdLi1024EEvPT_";
const FLOAT: &str = "_Z5scaleIfLi1024EEvPT_";
const NESTED: &str = "_Z4foldI3SumIddEEvv";
const HOST_BYTES: u64 = 777;

/// Symbols and their raw bytes.
type Kernels<'a> = &'a [(&'a str, u64)];

/// One library with a unit per module. Each has 100 raw bytes of data and 50 of overhead.
fn library(modules: &[(u32, Compression, Kernels)]) -> Audit {
    let mut audit = Audit { names: vec!["table".into()], ..Audit::default() };
    let mut ids = std::collections::HashMap::new();
    for (index, &(sm, compression, kernels)) in modules.iter().enumerate() {
        let functions = kernels.iter().map(|&(symbol, raw_bytes)| {
            let name = *ids.entry(symbol).or_insert_with(|| {
                audit.names.push(symbol.into());
                audit.names.len() as NameId - 1
            });
            let resources = Some(Resources { registers: sm / 2, ..Resources::default() });
            let code_bytes = raw_bytes;
            Function {
                name,
                is_kernel: true,
                raw_bytes,
                code_bytes,
                resources,
                ..Function::default()
            }
        });
        let data = vec![Datum { name: 0, offset: 0, raw_bytes: 100, digest: 0 }];
        audit.contents.push(Contents {
            functions: functions.collect(),
            data,
            ..Contents::default()
        });
        let raw_bytes = 150 + kernels.iter().map(|(_, bytes)| bytes).sum::<u64>();
        let is_raw = compression == Compression::None;
        let offset = 0x1000 * index as u64;
        audit.inventory.modules.push(Module {
            unit: index,
            kind: Kind::Cubin,
            arch: Arch { sm, suffix: None },
            compression,
            offset,
            header_bytes: 64,
            payload_bytes: if is_raw { raw_bytes } else { raw_bytes / 3 },
            compressed_bytes: if is_raw { 0 } else { raw_bytes / 3 },
            raw_bytes,
            source: None,
        });
        let (section, modules) = (String::new(), index..index + 1);
        audit.inventory.units.push(Unit {
            binary: 0,
            section,
            offset,
            is_container: true,
            modules,
        });
    }
    let device = audit.inventory.modules.iter().map(Module::stored_bytes).sum();
    let cubins = Part { is_device_code: true, ..Part::new("device code: cubins", device) };
    let unpacked_breakdown = vec![cubins, Part::new("host code", HOST_BYTES)];
    let (name, data) = ("libk.so".to_owned(), Blob::of_bytes(&[]));
    let file =
        InputFile { path: name.clone().into(), bytes: device + HOST_BYTES, unpacked_breakdown };
    audit.inventory.files.push(file);
    audit.inventory.binaries.push(Binary {
        name,
        file: 0,
        member: None,
        is_compressed: false,
        data,
    });
    audit
}

fn mixed() -> Audit {
    library(&[
        (80, Compression::None, &[(DOUBLE, 1000), (FLOAT, 700)]),
        (90, Compression::Zstd, &[(DOUBLE, 1100), (NESTED, 350)]),
    ])
}

fn rows(audit: &Audit, key: &str) -> Vec<(String, usize, u64)> {
    let grouping = group::by(audit, &Names::new(audit), key.parse().unwrap()).unwrap();
    grouping.groups.into_iter().map(|group| (group.name, group.kernels, group.raw_bytes)).collect()
}

#[test]
fn groupings_sum_to_the_totals() {
    let audit = mixed();
    for key in [Key::Arch, Key::File, Key::Unit, Key::Template, Key::Kernel] {
        let grouping = group::by(&audit, &Names::new(&audit), key).unwrap();
        let sums = grouping.groups.iter().fold((0, 0, 0), |(kernels, stored, raw), group| {
            (kernels + group.kernels, stored + group.stored_bytes, raw + group.raw_bytes)
        });
        assert_eq!((sums, grouping.overlaps), ((4, 1850 + 533 + 128, 3450), false), "{key}");
    }
    assert_eq!(rows(&audit, "unit")[1], ("scale at 0x1000".into(), 2, 1600));
}

#[test]
fn only_a_share_of_a_compressed_module_is_an_estimate() {
    let audit = mixed();
    let stored = |module, raw_bytes| estimate::stored(&audit, module, raw_bytes);
    assert_eq!([stored(0, 700), stored(1, 800), stored(1, 1600)], [700, 266, 597]);
    let groups = group::by(&audit, &Names::new(&audit), Key::Kernel).unwrap().groups;
    let [double, float, ..] = &groups[..] else { panic!("{groups:?}") };
    assert_eq!((double.symbol.as_deref(), double.stored_is_estimate), (Some(DOUBLE), true));
    assert_eq!((&*float.name, float.stored_is_estimate), ("scale<float, 1024>", false));
    let registers = double.resources.iter().map(|each| (&*each.arch, each.registers));
    assert_eq!(Vec::from_iter(registers), [("sm_80", 40), ("sm_90", 45)]);
}

#[test]
fn an_argument_counts_each_kernel_once() {
    let expected =
        [("scale #2=1024", 3, 2800), ("double", 3, 2450), ("float", 1, 700), ("Sum<…>", 1, 350)];
    assert_eq!(rows(&mixed(), "arg"), expected.map(|(name, count, raw)| (name.into(), count, raw)));
}

#[test]
fn an_unknown_key_lists_the_known_ones() {
    assert!("size".parse::<Key>().unwrap_err().contains("template, kernel, argument, spec"));
}

#[test]
fn a_diff_has_only_what_changed() {
    let hidden = |hash| format!("_ZN36_GLOBAL__N__{hash}_4_a_cu_5b0651e14tidyEv");
    let (old, new) = (hidden("5cd812b1"), hidden("00000000"));
    let old = library(&[(90, Compression::Zstd, &[(&old, 500), (DOUBLE, 900), (FLOAT, 600)])]);
    let new = library(&[(90, Compression::Zstd, &[(NESTED, 3000), (&new, 500), (DOUBLE, 990)])]);
    let raw = |changes: &[Change]| -> Vec<String> {
        let sizes = |change: &Change| [change.before, change.after].map(|s| s.map(|s| s.raw_bytes));
        changes.iter().map(|change| format!("{} {:?}", change.name, sizes(change))).collect()
    };
    let changed = diff::diff(&old, &new);
    assert_eq!(raw(&changed.archs), ["sm_90 [Some(2150), Some(4640)]"]);
    assert_eq!(
        raw(&changed.templates),
        ["fold [None, Some(3000)]", "scale [Some(1500), Some(990)]"]
    );
    let kernels = [
        "fold<Sum<double, double>> [None, Some(3000)]",
        "scale<float, 1024> [Some(600), None]",
        "scale<double, 1024> [Some(900), Some(990)]",
    ];
    assert_eq!(raw(&changed.kernels), kernels);
    let same = diff::diff(&old, &old);
    assert!(same.archs.is_empty() && same.templates.is_empty() && same.kernels.is_empty());
}

/// Checks every sum, and gives all names.
fn walk(node: &Node) -> Vec<&str> {
    let sum = |bytes: fn(&Node) -> u64| node.children.iter().map(bytes).sum::<u64>();
    if !node.children.is_empty() {
        assert_eq!(sum(|each| each.stored_bytes), node.stored_bytes, "{}", node.name);
        assert_eq!(sum(|each| each.raw_bytes), node.raw_bytes, "{}", node.name);
    }
    [node.name.as_str()].into_iter().chain(node.children.iter().flat_map(walk)).collect()
}

#[test]
fn a_tree_sums_to_the_file() {
    let audit = mixed();
    let root = tree::tree(&audit, &Names::new(&audit));
    assert_eq!(
        (root.stored_bytes, root.stored_is_estimate),
        (audit.inventory.files[0].bytes, false)
    );
    let path = ["libk.so", "device code", "scale", "scale<double, 1024>", "sm_80", "sm_90"];
    assert_eq!(walk(&root)[..6], path);
    assert_eq!(root.children[0].children[0].children[0].detail, "2 kernels, 40 to 45 registers");
}

#[test]
fn a_large_tree_folds_its_smallest_nodes() {
    let symbols: Vec<String> = (1..=25_000).map(|n| format!("_Z1kILi{n}EEvv")).collect();
    let kernels: Vec<(&str, u64)> = symbols.iter().map(String::as_str).zip(1000..).collect();
    let audit = library(&[(90, Compression::None, &kernels)]);
    let root = tree::tree(&audit, &Names::new(&audit));
    let names = walk(&root);
    assert_eq!((names.len(), root.stored_bytes), (20_000, audit.inventory.files[0].bytes));
    assert!(names.contains(&"k<25000>") && names.contains(&"5006 more"));
}
