//! One ccache between clean checkouts.

use std::process::Command;

use test_support::{Project, expect_exit};

use crate::checkout::{SPEC, build, checkout, libraries, library_holds, mark_host_code};

#[test]
#[ignore = "needs ccache; see docs/sccache.md"]
fn a_second_checkout_hits_and_a_change_misses() {
    let cache = tempfile::tempdir().unwrap();
    let settings = [("CCACHE_DIR", cache.path()), ("CCACHE_CONFIGPATH", "/dev/null".as_ref())];
    let hits_and_misses = |project: &Project, flags: &str| {
        let mut command = build(project);
        command.envs(settings).env("CMAKE_CUDA_COMPILER_LAUNCHER", "ccache");
        expect_exit(0, command.env("NVCC_APPEND_FLAGS", flags));
        let mut ccache = Command::new("ccache");
        let table = expect_exit(0, ccache.envs(settings).args(["--print-stats", "-z"])).stdout;
        ["direct_cache_hit\t", "cache_miss\t"].map(|name| {
            table.lines().find_map(|line| line.strip_prefix(name)?.parse::<u32>().ok()).unwrap()
        })
    };
    let [plain, first, second] = [(); 3].map(|()| checkout(SPEC));
    expect_exit(0, &mut build(&plain));
    let [_, sources] = hits_and_misses(&first, "");
    assert!(sources > 0);
    assert_eq!(hits_and_misses(&second, ""), [sources, 0]);
    assert!(libraries(&second) == libraries(&plain));

    mark_host_code(&second, "second mark");
    assert_eq!(hits_and_misses(&second, ""), [0, 1]);
    assert!(library_holds(&second, "second mark"));

    // This is found beside the header that includes it, before the file of that name in `cuda`.
    second.write("cuda/nested/host.h", "#include \"mark.h\"\n");
    let mark = |text| format!("__attribute__((used)) static const char mark[] = \"{text}\";\n");
    for (file, text) in [("cuda/mark.h", "hidden mark"), ("cuda/nested/mark.h", "hiding mark")] {
        second.write(file, &mark(text));
        assert_eq!(hits_and_misses(&second, "")[0], 0);
        assert!(library_holds(&second, text));
    }
    assert_eq!(hits_and_misses(&second, "-Xptxas=-O0"), [0, sources]);
}
