//! Recognises nvcc's options, and refuses those that a user may not give.

/// nvcc adds the contents of these environment variables to its command line.
pub const VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

/// The spec's reader leaves `-rdc` and `-dlto` in these spellings.
pub const RDC: &str = "-rdc=true";
pub const DLTO: &str = "-dlto";
/// A spec may give these options, but the environment may not.
const RELOCATABLE_OPTIONS: &str = "dc device-c rdc relocatable-device-code dlto dlink-time-opt";

/// The short and long names of the options that only a linker reads.
pub const LIBRARY: [&str; 2] = ["-l", "--library"];
pub const LIBRARY_PATH: [&str; 2] = ["-L", "--library-path"];
pub const HOST_LINKER: [&str; 2] = ["-Xlinker", "--linker-options"];
pub const DEVICE_LINKER: [&str; 2] = ["-Xnvlink", "--nvlink-options"];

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
const CONFLICTING: [(&str, &str); 4] = [
    ("arch gpu-architecture code gpu-code gencode generate-code", "use `archs`"),
    (
        RELOCATABLE_OPTIONS,
        "give `-rdc=true` or `-dlto` in the `flags` of the kernels that need it, so that Kernsmith \
         knows to link their device code",
    ),
    ("lto ltoir gen-opt-lto", "use `-dlto`"),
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
    conflict(flag).filter(|_| !is_about_relocation(flag)).or_else(|| remedy_in(&RESERVED, flag))
}

fn is_about_relocation(flag: &str) -> bool {
    RELOCATABLE_OPTIONS.split(' ').any(|name| name == option_name(flag))
}

/// Splits a kernel's flags into those for the compiler and those for the linkers, so that a change
/// to the second kind compiles nothing again. Each of those becomes one word, `-SHORT=VALUE`.
pub(crate) fn by_stage(flags: Vec<String>) -> (Vec<String>, Vec<String>) {
    let (mut compiling, mut linking) = (Vec::new(), Vec::new());
    let (mut is_relocatable, mut has_lto) = (false, false);
    let mut words = flags.into_iter().peekable();
    while let Some(flag) = words.next() {
        let (name, attached) = flag.split_once('=').map_or((&*flag, None), |it| (it.0, Some(it.1)));
        let mut options = [LIBRARY, LIBRARY_PATH, HOST_LINKER, DEVICE_LINKER].into_iter();
        let mut joined = [LIBRARY[0], LIBRARY_PATH[0]].into_iter();
        if let Some([short, _]) = options.find(|names| names.contains(&name)) {
            let value = attached.map(String::from).or_else(|| words.next());
            linking.push(format!("{short}={}", value.unwrap_or_default()));
        } else if let Some(short) = joined.find(|short| flag.starts_with(short))
            && !["-lineinfo", "-ldir"].contains(&name)
        {
            linking.push(format!("{short}={}", &flag[short.len()..]));
        } else if ["dlto", "dlink-time-opt"].contains(&option_name(&flag)) {
            has_lto = true;
        } else if is_about_relocation(&flag) {
            let apart = words.next_if(|next| attached.is_none() && !next.starts_with('-'));
            is_relocatable = attached.or(apart.as_deref()) != Some("false");
        } else {
            let passed_on = words.next_if(|_| passes_next_on(&flag));
            compiling.extend([flag].into_iter().chain(passed_on));
        }
    }
    compiling.extend((is_relocatable || has_lto).then(|| RDC.into()));
    compiling.extend(has_lto.then(|| DLTO.into()));
    (compiling, linking)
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

#[cfg(test)]
mod tests {
    fn by_stage(flags: &str) -> [String; 2] {
        <[_; 2]>::from(super::by_stage(flags.split(' ').map(String::from).collect()))
            .map(|flags| flags.join(" "))
    }

    #[test]
    fn every_spelling_of_a_link_flag_is_kept_from_the_compiler() {
        let flags = "-lcuda -lineinfo -l m --library=a,b -ldir=/x --library-path=/y -L/z \
                     -Xlinker -z,now -Xptxas -lineinfo";
        let linking = "-l=cuda -l=m -l=a,b -L=/y -L=/z -Xlinker=-z,now";
        assert_eq!(by_stage(flags), ["-lineinfo -ldir=/x -Xptxas -lineinfo", linking]);
    }

    #[test]
    fn relocatable_code_has_one_spelling() {
        for flags in ["-rdc", "-rdc true", "--relocatable-device-code=true", "-dc"] {
            assert_eq!(by_stage(flags)[0], "-rdc=true");
        }
        assert_eq!(by_stage("-rdc false -G")[0], "-G");
        assert_eq!(by_stage("--dlink-time-opt")[0], "-rdc=true -dlto");
    }
}
