use super::*;
use crate::blob::Blob;
use crate::cubin::tests::cubin;
use crate::fatbin::{Arch, Compression, Kind};
use crate::model::{Binary, Unit};

const COMPRESSIONS: [Compression; 3] = [Compression::None, Compression::Lz4, Compression::Zstd];

fn inventory(cubins: impl IntoIterator<Item = (Vec<u8>, Compression)>) -> Inventory {
    let (mut file, mut modules) = (Vec::new(), Vec::new());
    for (raw, compression) in cubins {
        let payload = match compression {
            Compression::None => raw.clone(),
            Compression::Lz4 => lz4_flex::block::compress(&raw),
            Compression::Zstd => zstd::bulk::compress(&raw, 1).unwrap(),
        };
        let is_raw = compression == Compression::None;
        modules.push(Module {
            unit: 0,
            kind: Kind::Cubin,
            arch: Arch { sm: 80, suffix: None },
            compression,
            offset: file.len() as u64,
            header_bytes: 0,
            payload_bytes: payload.len() as u64,
            compressed_bytes: if is_raw { 0 } else { payload.len() as u64 },
            raw_bytes: raw.len() as u64,
            source: None,
        });
        file.extend(payload);
    }
    let data = Blob::of_bytes(&file);
    let binary = Binary { name: "a.so".into(), file: 0, member: None, is_compressed: false, data };
    let (section, all) = (String::new(), 0..modules.len());
    let unit = Unit { binary: 0, section, offset: 0, is_container: false, modules: all };
    Inventory { binaries: vec![binary], units: vec![unit], modules, ..Inventory::default() }
}

/// Each is larger than the one before, and so is scanned sooner.
fn growing(count: usize) -> Vec<(Vec<u8>, Compression)> {
    (0..count).map(|i| (cubin(&format!("k{}", i % 10), i), COMPRESSIONS[i % 3])).collect()
}

#[test]
fn numbers_names_in_the_order_of_the_file() {
    let cubins = growing(30);
    let audit = scan(inventory(cubins.clone()), &()).unwrap();
    assert_eq!(audit.names.join(" "), "k0 table k1 k2 k3 k4 k5 k6 k7 k8 k9");
    let mut buffer = Vec::new();
    for (index, contents) in audit.contents.iter().enumerate().rev() {
        let kernel = contents.functions[0];
        assert_eq!(*audit.names[kernel.name as usize], format!("k{}", index % 10));
        assert_eq!((kernel.code_bytes, kernel.digest), (32, xxh3_128(&[7; 32])));
        assert_eq!((contents.parts.code, contents.parts.data), (32, 12));
        raw(&audit.inventory, index, &mut buffer).unwrap();
        assert_eq!(buffer, cubins[index].0);
    }
}

#[test]
fn refuses_a_payload_of_another_size_than_declared() {
    for (index, change) in [(1, -1), (1, 1), (2, -1), (2, 1)] {
        let mut inventory = inventory(growing(3));
        let module = &mut inventory.modules[index];
        module.raw_bytes = module.raw_bytes.saturating_add_signed(change);
        let (offset, declared) = (module.offset, format!("declared {} bytes", module.raw_bytes));
        assert!(raw(&inventory, index, &mut Vec::new()).is_err());
        let error = scan(inventory, &()).unwrap_err();
        assert_eq!((&*error.place, error.offset), ("a.so", Some(offset)));
        assert!(error.message.contains(&declared), "{error}");
    }
}

#[test]
fn reports_the_first_corrupt_cubin_in_the_file() {
    let mut cubins = growing(30);
    for index in [4, 17, 29] {
        cubins[index].0.pop();
    }
    let inventory = inventory(cubins);
    let offset = inventory.modules[4].offset;
    let error = scan(inventory, &()).unwrap_err();
    assert_eq!(error.offset, Some(offset));
    assert!(error.message.contains("sm_80 cubin is corrupt: the section table"), "{error}");
}
