//! How nvcc reads its options, and which of them a user may not give.

/// nvcc adds these to its command line.
pub const VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

/// Options that the environment may give and a spec may not, by their short and long names, with the remedy.
const RESERVED: [(&str, &str); 3] = [
    ("cudart", "use the library's key `cudart`"),
    (
        "ccbin compiler-bindir arbin archiver-binary",
        "a spec cannot choose programs to run; remove it",
    ),
    ("optf options-file", "list the flags in the spec"),
];

/// Options that change what nvcc produces. They break a build wherever they come from.
const CONFLICTING: [(&str, &str); 3] = [
    ("arch gpu-architecture code gpu-code gencode generate-code", "use `archs`"),
    (
        "dc device-c rdc relocatable-device-code dlto dlink-time-opt lto ltoir gen-opt-lto",
        "remove it: Kernsmith does not link relocatable device code, so define each device \
         function in a header that its kernels include",
    ),
    (
        "o output-file odir output-directory c compile dw device-w dlink device-link \
         link lib shared run run-args r relocatable-link \
         cuda cubin fatbin ptx optix-ir E preprocess x M MM MD MMD MF MT \
         MP generate-dependencies generate-nonsystem-dependencies dependency-output \
         generate-dependencies-with-compile generate-nonsystem-dependencies-with-compile \
         dependency-target-name generate-dependency-targets dryrun clean clean-targets e entries \
         fdevice-syntax-only h help V version code-ls list-gpu-code arch-ls list-gpu-arch",
        "remove it: Kernsmith chooses what nvcc produces, and where",
    ),
];

/// Whether the next word is for another tool, as after `-Xptxas`.
pub fn passes_next_on(flag: &str) -> bool {
    let forwards = flag.starts_with("-X") || flag.ends_with("-options");
    forwards && flag.starts_with('-') && !flag.contains('=')
}

/// The remedy, if `flag` is an option with which nvcc would not produce what a build needs.
pub fn conflict(flag: &str) -> Option<&'static str> {
    remedy_in(&CONFLICTING, flag)
}

/// Like `conflict`, for a flag of a spec.
pub fn conflict_in_spec(flag: &str) -> Option<&'static str> {
    conflict(flag).or_else(|| remedy_in(&RESERVED, flag))
}

fn remedy_in(options: &[(&str, &'static str)], flag: &str) -> Option<&'static str> {
    let name = option_name(flag);
    let found = options.iter().find(|(names, _)| names.split(' ').any(|known| known == name));
    found.map(|(_, remedy)| *remedy)
}

/// Empty for what is not an option.
pub fn option_name(flag: &str) -> &str {
    let option = flag.strip_prefix('-').unwrap_or_default().trim_start_matches('-');
    option.split('=').next().unwrap_or_default()
}
