//! PE libraries, COFF objects and `.lib` archives.

use crate::synthetic::*;
use crate::{binaries, bytes_of, modules, read};

#[test]
fn a_dll_is_accounted_for_by_section() {
    let data = [&b"before"[..], &cubin(80)].concat();
    let file = dll(&[
        (".text", COFF_CODE, &[0x90; 21]),
        (".rdata", COFF_READ_ONLY, &data),
        (".pdata", COFF_READ_ONLY, &[1; 12]),
        (".nv_fatb", COFF_READ_ONLY, &fatbin(90)),
    ]);
    let inventory = read(&file);
    assert_eq!(modules(&inventory), ["sm_80 cubin", "sm_90 cubin"]);
    assert_eq!(inventory.units[1].section, ".nv_fatb");
    let parts = ["host code", "host read-only data", "unwind tables", "PE and COFF headers"];
    assert_eq!(parts.map(|name| bytes_of(&inventory.breakdown, name)), [21, 6, 12, 328 + 4 * 40]);
    assert_eq!(modules(&read(&wheel(&[("k.pyd", &file)]))), modules(&inventory));
}

#[test]
fn a_static_library_holds_objects_of_both_sizes() {
    let plain = coff_object(&[(".nv_fatbin", COFF_READ_ONLY, &fatbin(80))]);
    let big = big_coff_object(&[("__nv_relfatbin", COFF_READ_ONLY, &fatbin(90))]);
    let import = b"\0\0\xff\xff\0\0\x64\x86\0\0\0\0\x08\0\0\0\0\0\x04\0f\0k.dll\0";
    let inventory = read(&gnu_archive(&[("a.obj", &plain), ("b.obj", &big), ("k", import)], false));
    assert_eq!(binaries(&inventory), ["file(a.obj)", "file(b.obj)"]);
    let sections: Vec<_> = inventory.units.iter().map(|unit| &unit.section).collect();
    assert_eq!(sections, [".nv_fatbin", "__nv_relfatbin"]);
    assert!(inventory.unread.is_empty());
}
