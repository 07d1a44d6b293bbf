//! Prints what the constants hold. The test compiles it beside the output folder.

include!("out/rust/parts.rs");

fn main() {
    for module in [modules::MORE, modules::PLAIN] {
        let cubins: Vec<_> = module.cubins.iter().map(|(arch, _)| arch).collect();
        let ptx: Vec<_> = module.ptx.iter().map(|(arch, _)| arch).collect();
        println!("{} {:?} {cubins:?} {ptx:?}", module.name, module.kernels);
        assert!(module.fatbin.starts_with(&[0x50, 0xed]) && module.fatbin.as_ptr().addr() % 8 == 0);
    }
    assert_eq!(modules::ALL.len(), 2);
}
