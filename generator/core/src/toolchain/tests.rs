//! Discovery and installation, on made-up machines whose nvcc and Python are shell scripts.

use std::env::consts::ARCH;
use std::fs;
use std::os::unix::fs::symlink;

use tempfile::TempDir;

use super::*;

struct Machine {
    folder: TempDir,
    env: Environment,
}

impl Machine {
    fn new() -> Machine {
        let folder = tempfile::tempdir().unwrap();
        let system_toolkit = folder.path().join("system");
        let env = Environment { variables: Default::default(), system_toolkit, own_python: None };
        let mut machine = Machine { folder, env };
        machine.set("HOME", "home");
        machine.set("PATH", "path/bin");
        machine
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(relative)
    }

    fn set(&mut self, variable: &str, relative: &str) {
        self.env.variables.insert(variable.into(), self.path(relative).into());
    }

    fn file(&self, relative: &str) {
        system::write_with_parents(&self.path(relative), b"").unwrap();
    }

    /// A child writes it: a file that this process held open while another thread forked could
    /// not be run ("text file busy").
    fn script(&self, relative: &str, body: &str) {
        let mut shell = Command::new("sh");
        shell.args([
            "-c",
            r#"mkdir -p "${1%/*}"; printf '#!/bin/sh\n%s\n' "$2" >"$1"; chmod +x "$1""#,
        ]);
        system::run(shell.arg("sh").arg(self.path(relative)).arg(body)).unwrap();
    }

    fn nvcc(&self, root: &str, version: &str) {
        let body = format!(
            "[ $1 = --version ] && echo 'release 0.0, V{version}' || echo sm_80 sm_90 sm_100"
        );
        self.script(&format!("{root}/bin/nvcc"), &body);
    }

    fn toolkit(&self, root: &str, version: &str) {
        self.nvcc(root, version);
        self.file(&format!("{root}/include/cuda_runtime.h"));
        self.file(&format!("{root}/lib64/libcudart_static.a"));
    }

    /// A Python whose `pip install` logs its arguments, unpacks a toolkit and then runs `ending`.
    fn python(&self, ending: &str) {
        self.toolkit("wheels/nvidia/cu13", "13.0.88");
        let root = self.path("");
        let root = root.display();
        let body = format!(
            r#"[ "$1" = -c ] && printf '\0%s' "{root}/site"
[ "$3" = install ] || exit 0
echo "$@" >> "{root}/pip.log"
until [ "$1" = --target ]; do shift; done
cp -R "{root}/wheels" "$2"
crt="$2/nvidia/cu13/include/crt"; mkdir "$crt"
for header in math_functions.h math_functions.hpp host_runtime.h; do
  grep nvidia-cuda-crt "$4" > "$crt/$header"
done
{ending}"#
        );
        self.script("path/bin/python3", &body);
    }

    fn pip_runs(&self) -> Vec<String> {
        let log = fs::read_to_string(self.path("pip.log")).unwrap_or_default();
        log.lines().map(str::to_owned).collect()
    }

    fn cached(&self) -> usize {
        fs::read_dir(self.path("home/.cache/kernsmith/toolchain")).map_or(0, Iterator::count)
    }

    fn find(&self) -> Result<Toolchain> {
        discover::find(&SearchOptions::default(), &self.env)
    }
}

#[test]
fn the_packages_of_an_environment_are_found_while_pip_hides_them() {
    let machine = Machine::new();
    let venv = machine.path("venv");
    system::run(Command::new("python3").args(["-m", "venv", "--without-pip"]).arg(&venv)).unwrap();
    let version = fs::read_dir(venv.join("lib")).unwrap().next().unwrap().unwrap().file_name();
    let toolkit = format!("venv/lib/{}/site-packages/nvidia/cu13", version.display());
    machine.toolkit(&toolkit, "13.0.88");
    let hide = "import sys; sys.path[:] = [it for it in sys.path if 'site-packages' not in it]";
    fs::write(venv.join("sitecustomize.py"), hide).unwrap();
    let python = format!(r#"PYTHONPATH="{0}" exec "{0}/bin/python" "$@""#, venv.display());
    machine.script("path/bin/python3", &python);
    assert_eq!(machine.find().unwrap().nvcc, machine.path(&toolkit).join("bin/nvcc"));
}

#[test]
fn each_place_wins_over_those_after_it() {
    let mut machine = Machine::new();
    machine.python("");
    machine.toolkit("site/nvidia/cu13", "12.4.131");
    assert_eq!(machine.find().unwrap().nvcc, machine.path("site/nvidia/cu13/bin/nvcc"));
    install::install(&machine.env).unwrap();
    assert_eq!(machine.find().unwrap().origin, install::ORIGIN);
    for (origin, root, variable) in [
        ("conda", "conda", Some("CONDA_PREFIX")),
        ("/usr/local/cuda", "system", None),
        ("PATH", "path", None),
        ("CUDA_PATH", "a", Some("CUDA_PATH")),
        ("CUDA_HOME", "b", Some("CUDA_HOME")),
        ("CUDACXX", "c", Some("CUDACXX")),
        ("KERNSMITH_NVCC", "d", Some("KERNSMITH_NVCC")),
    ] {
        machine.toolkit(root, "12.4.131");
        variable.inspect(|variable| machine.set(variable, root));
        let found = machine.find().unwrap();
        assert_eq!((found.origin, found.nvcc), (origin, machine.path(root).join("bin/nvcc")));
    }
    let search = SearchOptions { nvcc: Some("nvcc".into()), fetch: false };
    let found = discover::find(&search, &machine.env).unwrap();
    assert_eq!((found.origin, found.nvcc), ("--nvcc", machine.path("path/bin/nvcc")));
}

#[test]
fn a_wrong_explicit_setting_is_an_error() {
    let mut machine = Machine::new();
    machine.toolkit("system", "13.0.88");
    machine.toolkit("old", "11.8.89");
    machine.nvcc("bare", "13.0.88");
    machine.script("other", "echo hello");
    for (value, cause) in [
        ("nowhere", "cannot find"),
        ("old/bin/nvcc", "needs 12.0 or later"),
        ("bare/bin/nvcc", "lacks the CUDA runtime"),
        ("other", "is not nvcc"),
    ] {
        machine.set("KERNSMITH_NVCC", value);
        let error = machine.find().unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn an_unusable_toolkit_is_passed_over_with_the_reason() {
    let mut machine = Machine::new();
    machine.set("CUDA_HOME", "runtime-only");
    machine.toolkit("path", "11.8.89");
    let error = machine.find().unwrap_err().to_string();
    assert!(error.contains("runtime-only") && error.contains("11.8.89"), "{error}");
    machine.toolkit("system", "12.0.76");
    assert_eq!(machine.find().unwrap().passed_over.len(), 2);
}

#[test]
fn finds_the_folders_of_every_layout() {
    let (target, debian) = (format!("targets/{ARCH}-linux"), format!("lib/{ARCH}-linux-gnu"));
    for (include, lib, cudart) in [
        ("include", "lib64", "libcudart.so"),
        ("include", "lib", "libcudart.so.13"),
        (&format!("{target}/include"), &format!("{target}/lib"), "libcudart.so"),
        ("include", &debian, "libcudart.so"),
    ] {
        let machine = Machine::new();
        machine.nvcc("system", "13.0.88");
        machine.file("system/lib64/libother.so");
        machine.file(&format!("system/{include}/cuda_runtime.h"));
        machine.file(&format!("system/{lib}/{cudart}"));
        let (found, root) = (machine.find().unwrap(), machine.path("system"));
        assert_eq!(found.include, root.join(include));
        assert_eq!(found.shared_cudart().unwrap(), root.join(lib).join(cudart));
        assert!(found.static_cudart().unwrap_err().to_string().contains("cudart: shared"));
    }
}

#[test]
fn sees_through_links_and_wrapper_scripts() {
    let machine = Machine::new();
    machine.toolkit("real", "12.8.93");
    let here = machine.path("real/bin");
    let wrapper = format!("echo 'release 12.8, V12.8.93'; echo '#$ _HERE_={}'", here.display());
    machine.script("path/bin/nvcc", &wrapper);
    assert_eq!(machine.find().unwrap().include, machine.path("real/include"));

    fs::remove_file(machine.path("path/bin/nvcc")).unwrap();
    symlink(here.join("nvcc"), machine.path("path/bin/nvcc")).unwrap();
    assert_eq!(machine.find().unwrap().nvcc, here.join("nvcc"));
}

#[test]
fn the_version_decides_compression_and_targets() {
    let arch = |sm, suffix| Arch { sm, suffix, ptx: false };
    for (version, uses_zstd, has_families) in
        [("12.8.61", false, false), ("12.9.86", false, true), ("13.0.88", true, true)]
    {
        let machine = Machine::new();
        machine.toolkit("system", version);
        let found = machine.find().unwrap();
        assert_eq!(found.compression_flags().contains(&"--compress-mode=size"), uses_zstd);
        assert!(found.compression_flags().contains(&"-Xfatbin=-compress-all"));
        assert_eq!(found.check_archs([arch(100, Some('f'))]).is_ok(), has_families);
        let error = found.check_archs([arch(70, None), arch(90, Some('a'))]).unwrap_err();
        assert!(error.to_string().contains("cannot compile for sm_70\n"), "{error}");
    }
}

#[test]
fn fetches_only_when_asked_and_only_once() {
    let mut machine = Machine::new();
    machine.python("");
    for (value, remedy) in [("", "--fetch-toolchain"), ("0", "--fetch-toolchain"), ("2", "1 or 0")]
    {
        machine.env.variables.insert("KERNSMITH_FETCH_TOOLCHAIN".into(), value.into());
        assert!(machine.find().unwrap_err().to_string().contains(remedy));
    }
    assert!(machine.pip_runs().is_empty() && !machine.path("home").exists());

    machine.env.variables.insert("KERNSMITH_FETCH_TOOLCHAIN".into(), "1".into());
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(machine.find().unwrap().version, Version(13, 0, 88)));
        }
    });
    let runs = machine.pip_runs();
    assert_eq!((runs.len(), machine.cached()), (2, 1));
    assert!(runs.iter().all(|run| run.contains("--require-hashes --no-deps --only-binary=:all:")));
}

#[test]
fn only_the_math_headers_come_from_the_later_wheel() {
    let machine = Machine::new();
    machine.python("");
    let crt = install::install(&machine.env).unwrap().include.join("crt");
    for (header, version) in
        [("math_functions.h", "13.2"), ("math_functions.hpp", "13.2"), ("host_runtime.h", "13.0")]
    {
        assert!(fs::read_to_string(crt.join(header)).unwrap().contains(version), "{header}");
    }
}

#[test]
fn another_versions_installation_serves_until_a_fetch_succeeds() {
    let machine = Machine::new();
    let other = format!("home/.cache/kernsmith/toolchain/nvcc-13.0.48-{ARCH}/nvidia/cu13");
    machine.toolkit(&other, "13.0.48");
    let find = |fetch| discover::find(&SearchOptions { nvcc: None, fetch }, &machine.env).unwrap();
    machine.python("exit 1");
    assert_eq!((find(false).version, machine.pip_runs().len()), (Version(13, 0, 48), 0));
    let offline = find(true);
    assert!(offline.version == Version(13, 0, 48) && offline.passed_over[0].contains("pip failed"));
    machine.python("");
    assert_eq!([find(true).version, find(false).version], [Version(13, 0, 88); 2]);
}

#[test]
fn the_users_toolkit_wins_over_a_fetch() {
    let machine = Machine::new();
    machine.python("");
    machine.toolkit("system", "12.4.131");
    let found = discover::find(&SearchOptions { nvcc: None, fetch: true }, &machine.env).unwrap();
    assert_eq!((found.origin, machine.pip_runs().len()), ("/usr/local/cuda", 0));
}

#[test]
fn a_failed_killed_or_incomplete_install_leaves_nothing() {
    let incomplete = r#"rm "$2/nvidia/cu13/include/cuda_runtime.h""#;
    for (ending, runs) in [("exit 1", 1), ("kill -KILL $$", 1), (incomplete, 2)] {
        let machine = Machine::new();
        machine.python(ending);
        install::install(&machine.env).unwrap_err();
        assert_eq!((machine.pip_runs().len(), machine.cached()), (runs, 0), "{ending}");
    }
}

#[test]
fn what_a_killed_installer_left_is_never_used_and_then_removed() {
    let machine = Machine::new();
    machine.python("");
    let staging = "home/.cache/kernsmith/toolchain/.installing-x";
    machine.toolkit(&format!("{staging}/packages/nvidia/cu13"), "13.0.88");
    machine.find().unwrap_err();
    install::install(&machine.env).unwrap();
    assert!(!machine.path(staging).exists());
}

#[test]
fn the_cache_folder_can_be_moved() {
    let mut machine = Machine::new();
    machine.python("");
    for (variable, folder) in [("XDG_CACHE_HOME", "xdg"), ("KERNSMITH_TOOLCHAIN_DIR", "my tools")] {
        machine.set(variable, folder);
        assert!(install::install(&machine.env).unwrap().nvcc.starts_with(machine.path(folder)));
    }
}

#[test]
fn cutlass_comes_from_its_variable_or_else_from_the_installed_toolchain() {
    let mut machine = Machine::new();
    machine.toolkit("system", "13.0.88");
    assert_eq!(machine.find().unwrap().cutlass, None);
    let installed = install::folder(&machine.env).unwrap().join(super::layout::CUTLASS_IN_WHEEL);
    for include in [&installed, &machine.path("own/include")] {
        crate::system::write_with_parents(&include.join("cutlass/cutlass.h"), b"").unwrap();
    }
    assert_eq!(machine.find().unwrap().cutlass, Some(installed));
    machine.set("CUTLASS_PATH", "own");
    assert_eq!(machine.find().unwrap().cutlass, Some(machine.path("own/include")));
    machine.set("CUTLASS_PATH", "system");
    assert!(machine.find().unwrap_err().to_string().contains("CUTLASS_PATH is"));
}
