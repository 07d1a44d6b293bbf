//! Cubins whose kernels have any name and size, made without nvcc.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

/// Names that would do something in a terminal, a comment or a page.
pub const HOSTILE: [&str; 10] = [
    "esc\x1b[2J\x1b]0;title\x07\u{9b}31m\x7f",
    "bidi\u{202e}dcba\u{2066}\u{200b}",
    "line\n# heading\r\n| a | b |",
    "pipe|tick`slash\\|``",
    "@octocat #1 :smile: www.example.invalid",
    "<img src=x onerror=window.pwned=1>",
    "</script><script>window.pwned=1</script>",
    "<!--<script> &amp; \"'",
    "[link](x) ![image](y) **bold** ~~gone~~ $x$",
    "</code></table></details></title>",
];

pub struct Crafted {
    pub folder: TempDir,
    pub file: PathBuf,
}

impl Crafted {
    pub fn new(file_name: &str, kernels: &[(impl AsRef<str>, usize)]) -> Crafted {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join(file_name);
        fs::write(&file, cubin(kernels)).unwrap();
        Crafted { folder, file }
    }

    /// `scale<128>` and `scale<256>`, `reduce`, and two with long names.
    pub fn usual() -> Crafted {
        let [long, wide] = [format!("long_{}_end", "name".repeat(60)), "行列の積".repeat(20)];
        let scales = [("_Z5scaleILi128EEvv", 300_000), ("_Z5scaleILi256EEvv", 200_000)];
        let others = [("reduce", 250_000), (&*long, 150_000), (&*wide, 100_000)];
        Crafted::new("usual.cubin", &[&scales[..], &others].concat())
    }

    pub fn hostile() -> Crafted {
        Crafted::new("\x1b[1m<b>`@x|\n.cubin", &HOSTILE.map(|name| (name, 50_000)))
    }

    pub fn beside(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

/// Little-endian integers, each with its size.
fn packed(fields: &[(usize, usize)]) -> Vec<u8> {
    fields.iter().flat_map(|(value, size)| value.to_le_bytes()[..*size].to_vec()).collect()
}

/// For sm_90. Sections 1 and 2 are the names and the symbols, and the code follows.
fn cubin(kernels: &[(impl AsRef<str>, usize)]) -> Vec<u8> {
    const HEADER_BYTES: usize = 64;
    let (mut names, mut symbols) = (b"\0.strtab\0.symtab\0".to_vec(), vec![0; 24]);
    let mut code = Vec::new();
    for (index, (name, bytes)) in kernels.iter().enumerate() {
        let at = names.len();
        names.extend(format!(".text.{}\0", name.as_ref()).bytes());
        let symbol = [(at + 6, 4), (0x12, 1), (0x10, 1), (index + 3, 2), (0, 8), (*bytes, 8)];
        symbols.extend(packed(&symbol));
        code.push((at, 1, vec![index as u8; *bytes]));
    }
    let (mut body, mut headers) = (Vec::new(), vec![0; HEADER_BYTES]);
    for (name, kind, bytes) in [(1, 3, names), (9, 2, symbols)].into_iter().chain(code) {
        let (flags, entry) = (if kind == 1 { 6 } else { 0 }, if kind == 2 { 24 } else { 0 });
        headers.extend(packed(&[(name, 4), (kind, 4), (flags, 8), (0, 8)]));
        headers.extend(packed(&[(HEADER_BYTES + body.len(), 8), (bytes.len(), 8)]));
        headers.extend(packed(&[(1, 4), (1, 4), (8, 8), (entry, 8)]));
        body.extend(bytes);
        body.resize(body.len().next_multiple_of(8), 0);
    }
    [
        b"\x7fELF\x02\x01\x01\x33\x07\0\0\0\0\0\0\0".to_vec(),
        packed(&[(2, 2), (190, 2), (1, 4), (0, 8), (0, 8), (HEADER_BYTES + body.len(), 8)]),
        packed(&[(90, 4), (64, 2), (56, 2), (0, 2), (64, 2), (kernels.len() + 3, 2), (1, 2)]),
        body,
        headers,
    ]
    .concat()
}
