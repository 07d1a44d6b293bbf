//! A library of two units, for the tests of rebuilding. It is compiled once for all of them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use test_support::{Project, expect_exit, use_cache};

pub const SPEC: &str = "
name: pair
archs: [sm_80]
kernels:
  left: {include: left.cuh, global: 'left<1>', unit: left}
  right: {include: right.cuh, global: 'right<1>', unit: right}
";

/// Only `left` reads it, through another header.
pub const DEEP: &str = "nested/deep.h";

/// `lib/libpair.a` and `lib/libpair.so`
pub type Libraries = [Vec<u8>; 2];

pub struct Pair(pub Project);

struct Seed {
    cache: PathBuf,
    /// With the values 1 and 2.
    libraries: [Libraries; 2],
}

fn seed() -> &'static Seed {
    static SEED: OnceLock<Seed> = OnceLock::new();
    SEED.get_or_init(|| {
        let pair = Pair::cold();
        let libraries = [(1, [2, 0]), (2, [1, 1])].map(|(value, counts)| {
            pair.set(value);
            assert_eq!(pair.counts(&mut pair.build()), counts);
            pair.libraries()
        });
        assert!(libraries[0][0] != libraries[1][0] && libraries[0][1] != libraries[1][1]);
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("pair-cache");
        let _ = fs::remove_dir_all(&cache);
        fs::rename(pair.0.cache(), &cache).unwrap();
        Seed { cache, libraries }
    })
}

/// What a build in another folder gave for that value.
pub fn expected(value: usize) -> &'static Libraries {
    &seed().libraries[value - 1]
}

impl Pair {
    pub fn cold() -> Pair {
        let pair = Pair(Project::new(SPEC));
        let kernel = |name, value| {
            format!("template <int N> __global__ void {name}(int* out) {{ *out = N + {value}; }}\n")
        };
        let left = format!("#include \"nested/middle.h\"\n{}", kernel("left", "VALUE"));
        pair.0.write("left.cuh", &left);
        // g++ names a static initializer after nvcc's intermediate file, which differs every time.
        let right = format!("static int seed = rand();\n{}", kernel("right", "7"));
        pair.0.write("right.cuh", &right);
        pair.0.write("nested/middle.h", "#include \"deep.h\"\n");
        pair.set(1);
        pair
    }

    /// Its cache has the objects for the values 1 and 2, from another checkout.
    pub fn warm() -> Pair {
        let pair = Pair::cold();
        expect_exit(0, Command::new("cp").arg("-a").arg(&seed().cache).arg(pair.0.cache()));
        pair
    }

    pub fn built() -> Pair {
        let pair = Pair::warm();
        pair.assert_builds_from_cache(1);
        pair
    }

    pub fn set(&self, value: usize) {
        self.0.write(DEEP, &format!("#define VALUE {value}\n"));
    }

    pub fn build(&self) -> Command {
        self.0.command("build")
    }

    /// Each compile runs `script`, whose `$0` is the spec's folder and whose `$@` is nvcc's command.
    pub fn build_through(&self, script: &str) -> Command {
        let folder = self.0.path("");
        let launcher = shlex::try_join(["sh", "-c", script, folder.to_str().unwrap()]).unwrap();
        let mut command = self.build();
        command.args(["--launcher", &launcher]);
        command
    }

    /// Of compiled and of cached units.
    #[track_caller]
    pub fn counts(&self, command: &mut Command) -> [u64; 2] {
        let report = expect_exit(0, command.arg("--json")).json();
        ["compiled", "cached"].map(|key| report[key].as_u64().unwrap())
    }

    /// The sources that the build sets out to compile. None of them is compiled.
    pub fn stale_sources(&self, change: impl Fn(&mut Command) -> &mut Command) -> Vec<String> {
        let log = self.0.path("log");
        fs::write(&log, "").unwrap();
        change(&mut self.build_through(r#"echo "$@" >> "$0/log"; false"#)).output().unwrap();
        let log = fs::read_to_string(log).unwrap();
        let source = |line: &str| Some(line.split_once(" -c src/")?.1.split_once(".cu")?.0.into());
        let mut sources: Vec<String> = log.lines().filter_map(source).collect();
        sources.sort();
        sources
    }

    #[track_caller]
    pub fn assert_builds_from_cache(&self, value: usize) {
        assert_eq!(self.counts(&mut self.build_through("false")), [0, 2]);
        assert!(self.libraries() == *expected(value));
    }

    pub fn libraries(&self) -> Libraries {
        ["a", "so"].map(|kind| fs::read(self.0.out.join(format!("lib/libpair.{kind}"))).unwrap())
    }

    pub fn cache_command(&self) -> Command {
        let mut command = test_support::kernsmith();
        use_cache(command.args(["cache", "--json"]), &self.0.cache());
        command
    }
}
