use std::fs;
use std::process::Command;

use test_support::{AWKWARD_NAME, expect_exit, kernsmith, snapshot};

use crate::{cargo, host, target};

fn folder() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

#[test]
fn the_spec_builds_with_the_command_that_init_gives() {
    let parent = folder();
    let outcome = expect_exit(0, kernsmith().args(["init", "My Ops"]).current_dir(&parent));
    let (_, next) = outcome.stdout.split_once("Next:\n  cd 'My Ops'\n  kernsmith ").unwrap();
    let project = parent.path().join("My Ops");
    expect_exit(0, kernsmith().args(next.split_whitespace()).current_dir(&project));
    let header = fs::read_to_string(project.join("out/include/my_ops.h")).unwrap();
    assert!(header.contains("my_ops_axpy(") && header.contains("my_ops_swiglu("));
    assert!(project.join("out/lib/libmy_ops.so").is_file());

    let spec = fs::read_to_string(project.join("kernels.yaml")).unwrap();
    let schema = spec.lines().next().unwrap().strip_prefix("# yaml-language-server: $schema=");
    assert!(schema.unwrap().starts_with("./"));
    assert!(fs::read_to_string(project.join(schema.unwrap())).unwrap().contains("\"kernels\""));
}

#[test]
fn the_python_package_names_its_spec_and_imports_its_module() {
    let parent = folder();
    expect_exit(0, kernsmith().args(["init", "--python", "My Ops"]).current_dir(&parent));
    let project = parent.path().join("My Ops");
    let read = |path| fs::read_to_string(project.join(path)).unwrap();
    let table = "[tool.kernsmith]\nspec = \"kernels/kernels.yaml\"\npackage = \"my_ops\"\n";
    assert!(read("pyproject.toml").ends_with(table));
    assert!(read("src/my_ops/__init__.py").starts_with("from .my_ops import"));
    let generate = ["generate", "kernels/kernels.yaml", "-o", "out"];
    expect_exit(0, kernsmith().args(generate).current_dir(&project));
    assert!(read("out/python/my_ops.py").contains("def rms_norm("));
}

#[test]
fn any_folder_name_gives_a_valid_spec() {
    let parent = folder();
    for name in [AWKWARD_NAME, "3d", "ks", "int", "null", "日本", &"x".repeat(99)] {
        let project = parent.path().join(name);
        fs::create_dir(&project).unwrap();
        expect_exit(0, kernsmith().arg("init").current_dir(&project));
        expect_exit(0, kernsmith().args(["plan", "kernels.yaml"]).current_dir(&project));
    }
}

#[test]
fn nothing_is_overwritten_or_left_half_made() {
    for (obstacle, flags) in
        [("axpy.cuh", &[][..]), ("build.rs", &["--rust"]), ("src", &["--rust"])]
    {
        let project = folder();
        fs::write(project.path().join(obstacle), "mine").unwrap();
        let before = snapshot(project.path());
        let outcome = expect_exit(2, kernsmith().arg("init").arg(project.path()).args(flags));
        outcome.assert_stderr_has(&["nothing was written", obstacle]);
        assert_eq!(snapshot(project.path()), before);
    }
}

#[test]
fn the_crate_builds_without_a_warning() {
    let parent = folder();
    let project = parent.path().join("starter");
    let outcome = expect_exit(0, kernsmith().args(["init", "--rust"]).arg(&project));
    assert!(
        outcome.stdout.ends_with("  cargo run\n") && outcome.stdout.contains("needs an NVIDIA GPU")
    );
    assert_eq!(expect_exit(0, &mut cargo(&project, "build")).stderr, "");

    let symbols =
        expect_exit(0, Command::new("nm").arg(target().join(host()).join("debug/starter"))).stdout;
    assert!(symbols.contains("checked_axpy") && symbols.contains(" starter_gpu_swiglu"));
}
