use super::*;

const TEXT: u32 = 1;
const FIRST: usize = 4;

struct Crafted {
    name: String,
    kind: u32,
    link: u32,
    bytes: Vec<u8>,
}

fn section(name: &str, kind: u32, link: u32, bytes: &[u8]) -> Crafted {
    Crafted { name: name.into(), kind, link, bytes: bytes.into() }
}

fn record(attribute: u8, symbol: u32, value: u32) -> Vec<u8> {
    [[SIZED_RECORD, attribute, 8, 0], symbol.to_le_bytes(), value.to_le_bytes()].concat()
}

/// One kernel and `table`, after so many empty sections.
pub fn cubin(kernel: &str, fillers: usize) -> Vec<u8> {
    let text = FIRST + fillers;
    let mut strings = format!("\0table\0{kernel}\0").into_bytes();
    let (mut symbols, mut indices) = (vec![0; 24], vec![0; 4]);
    for (name, info, section, size) in [(7, 0x1012, text, 32), (1, 1, text + 1, 8)] {
        let short = if section < 0xff00 { section as u64 } else { 0xffff };
        symbols.extend([name | info << 32 | short << 48, 0, size].map(u64::to_le_bytes).concat());
        indices.extend((section as u32).to_le_bytes());
    }
    let records =
        [record(REGISTERS, 1, 40), record(STACK_BYTES, 1, u32::MAX), record(FRAME_BYTES, 1, 24)];
    let mut sections = vec![
        section("", 0, 0, &[]),
        section(".strtab", 3, 0, &[]),
        section(".symtab", 2, 1, &symbols),
        section(".symtab_shndx", 18, 2, &indices),
    ];
    sections.extend((0..fillers).map(|_| section("", TEXT, 0, &[])));
    sections.extend([
        section(&format!(".text.{kernel}"), TEXT, 2, &[7; 32]),
        section(".nv.global.init", TEXT, 0, &[9; 12]),
        section(".nv.info", 0x7000_0000, 2, &records.concat()),
        section(&format!(".nv.shared.{kernel}"), 8, 0, &[0; 48]),
    ]);
    let name_at = |section: &Crafted| {
        let at = strings.len() as u64;
        strings.extend(section.name.bytes().chain([0]));
        at
    };
    let names: Vec<_> = sections.iter().map(name_at).collect();
    sections[1].bytes = strings;

    let (mut file, mut table) = (vec![0; 64], Vec::new());
    let is_extended = sections.len() >= 0xff00;
    for (section, name) in sections.iter().zip(names) {
        let is_count = is_extended && section.kind == 0;
        let size = if is_count { sections.len() } else { section.bytes.len() } as u64;
        let (kind, link) = (u64::from(section.kind), section.link.into());
        table.extend([name | kind << 32, 0, 0, file.len() as u64, size, link, 1, 0]);
        file.extend(&section.bytes);
    }
    let count = if is_extended { 0 } else { sections.len() as u64 };
    let ident = u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\x33");
    let (program, sizes) = (2 | 190 << 16 | 1 << 32, 64 << 16 | count << 32 | 1 << 48);
    let header = [ident, 7, program, 0, 0, file.len() as u64, 80 | 64 << 32, sizes];
    file[..64].copy_from_slice(&header.map(u64::to_le_bytes).concat());
    file.extend(table.into_iter().flat_map(u64::to_le_bytes));
    file
}

/// Of a field in a section's header.
fn field(raw: &[u8], section: usize, offset: usize) -> usize {
    Elf::parse(raw).unwrap().sections[section].header.start + offset
}

#[test]
fn reads_a_kernel_with_plain_and_extended_section_numbers() {
    for fillers in [0, 70_000] {
        let raw = cubin("sum", fillers);
        let layout = layout(&raw).unwrap();
        let ([kernel], [table]) = (&layout.functions[..], &layout.data[..]) else { panic!() };
        assert_eq!((kernel.name, kernel.is_kernel), (&b"sum"[..], true));
        assert_eq!(raw[kernel.code.clone()], [7; 32]);
        let resources = Resources { registers: 40, shared_bytes: 48, stack_bytes: 24 };
        assert_eq!(kernel.resources, Some(resources));
        assert_eq!((table.name, &raw[table.bytes.clone()]), (&b"table"[..], &[9; 8][..]));
        let owned = layout.pieces.iter().filter(|piece| piece.owner.is_some());
        let (headers, symbol, records) = (2 * 64, 24, 3 * 12);
        assert_eq!(
            owned.map(|piece| piece.bytes.len()).sum::<usize>(),
            32 + headers + symbol + records + "sum .text.sum .nv.shared.sum ".len()
        );
    }
}

#[test]
fn reads_records_whose_link_is_stale() {
    let mut raw = cubin("sum", 0);
    let link = field(&raw, FIRST + 2, 40);
    raw[link] = FIRST as u8 + 2;
    assert_eq!(layout(&raw).unwrap().functions[0].resources.unwrap().stack_bytes, 24);
}

#[test]
fn refuses_every_truncation() {
    let raw = cubin("sum", 0);
    assert!((0..raw.len()).all(|length| layout(&raw[..length]).is_err()));
}

#[test]
fn says_what_is_corrupt() {
    let raw = cubin("sum", 0);
    let symbols = Elf::parse(&raw).unwrap().sections[2].bytes.start;
    for (at, value, message) in [
        (18, 62, "no ELF header"),
        (field(&raw, FIRST, 39), 0xff, "runs past the end"),
        (field(&raw, FIRST, 32), 33, "overlap"),
        (field(&raw, FIRST, 2), 1, "outside its string table"),
        (field(&raw, 2, 32), 71, "ends within a symbol"),
        (field(&raw, FIRST + 2, 32), 35, "record is cut short"),
        (symbols + 24 + 6, 99, "section does not exist"),
        (symbols + 48 + 16, 13, "outside its section"),
    ] {
        let mut raw = raw.clone();
        raw[at] = value;
        let fault = layout(&raw).unwrap_err();
        assert!(fault.message.contains(message), "{fault}");
    }
}

#[test]
fn no_changed_byte_panics_or_is_counted_twice() {
    let whole = cubin("sum", 0);
    for (at, value) in (0..whole.len()).flat_map(|at| [0, 1, 3, 0x80, 0xff].map(|v| (at, v))) {
        let mut raw = whole.clone();
        raw[at] = value;
        let mut pieces = layout(&raw).map(|layout| layout.pieces).unwrap_or_default();
        pieces.sort_by_key(|piece| piece.bytes.start);
        assert!(pieces.windows(2).all(|pair| pair[0].bytes.end <= pair[1].bytes.start));
        assert!(pieces.last().is_none_or(|last| last.bytes.end <= raw.len()));
    }
}
