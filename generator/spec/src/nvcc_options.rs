//! Recognises nvcc's options, and refuses those that a user may not give.

/// nvcc adds the contents of these environment variables to its command line.
pub const VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

/// The environment may give these options, but a spec may not. Each entry has names and a remedy.
const RESERVED: [(&str, &str); 3] = [
    ("cudart", "use the library's key `cudart`"),
    (
        "ccbin compiler-bindir arbin archiver-binary",
        "a spec cannot choose programs to run; remove it",
    ),
    ("optf options-file", "list the flags in the spec"),
];

/// These options change what nvcc produces, so they break a build wherever they come from.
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

/// Returns whether nvcc passes the word after `flag` to another tool, as after `-Xptxas`.
pub fn passes_next_on(flag: &str) -> bool {
    let forwards = flag.starts_with("-X") || flag.ends_with("-options");
    forwards && flag.starts_with('-') && !flag.contains('=')
}

/// Returns a remedy if `flag` would keep nvcc from producing what a build needs.
pub fn conflict(flag: &str) -> Option<&'static str> {
    remedy_in(&CONFLICTING, flag)
}

/// Returns a remedy if `flag` conflicts with the build, or is one that a spec may not give.
pub fn conflict_in_spec(flag: &str) -> Option<&'static str> {
    conflict(flag).or_else(|| remedy_in(&RESERVED, flag))
}

fn remedy_in(options: &[(&str, &'static str)], flag: &str) -> Option<&'static str> {
    let name = option_name(flag);
    let found = options.iter().find(|(names, _)| names.split(' ').any(|known| known == name));
    found.map(|(_, remedy)| *remedy)
}

/// Returns an option's name without dashes or value, or an empty string if `flag` is no option.
pub fn option_name(flag: &str) -> &str {
    let option = flag.strip_prefix('-').unwrap_or_default().trim_start_matches('-');
    option.split('=').next().unwrap_or_default()
}
