//! Gives help for errors that come from the machine's tools, and not from the user's code.

/// Each item has two phrases that identify an error in the output, and then the advice for it.
const REMEDIES: [([&str; 2], &str); 2] = [
    (
        ["unsupported GNU version", "host_config.h"],
        "install a g++ that this nvcc accepts, such as Debian's package g++-15 for nvcc 13.0; \
         Kernsmith finds it by that name, or by CXX",
    ),
    (
        ["bits/mathcalls.h", "exception specification"],
        "this toolkit's headers are too old for the system's glibc; run `kernsmith toolchain \
         install`, and set KERNSMITH_NVCC to the nvcc that it prints",
    ),
];

pub fn remedy(output: &str) -> Option<&'static str> {
    let known = REMEDIES.iter().find(|(signs, _)| signs.iter().all(|sign| output.contains(sign)));
    known.map(|(_, remedy)| *remedy)
}
