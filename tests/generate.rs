//! `plan` and `generate`, which need no toolkit, and the care taken of the output folder.

mod common;

use std::fs;
use std::process::Stdio;

use common::{Project, expect_exit, kernsmith, snapshot};
use serde_json::{Value, json};

const SPEC: &str = "
name: tiny
archs: [sm_80, sm_90]
kernels:
  binary:
    family: elementwise
    matrix: {op: [mul], dtype: [i32, u32, f32]}
    unit: products
";

fn generated() -> Project {
    let project = Project::new(SPEC);
    expect_exit(0, project.command("generate").env("KERNSMITH_NVCC", "/no/nvcc"));
    project
}

fn manifest(project: &Project) -> Value {
    serde_json::from_slice(&fs::read(project.out.join("manifest.json")).unwrap()).unwrap()
}

#[test]
fn plan_lists_each_instance_once_with_its_requests() {
    let project = Project::new(SPEC);
    let plan = expect_exit(0, kernsmith().arg("plan").arg(&project.spec).arg("--json")).json();
    let instances = plan["instances"].as_array().unwrap();
    let mut requests: Vec<_> =
        instances.iter().map(|instance| instance["requests"].as_array().unwrap().len()).collect();
    requests.sort_unstable();
    assert_eq!(requests, [1, 2]);

    let listing = expect_exit(0, kernsmith().arg("plan").arg(&project.spec)).stdout;
    assert!(listing.ends_with("tiny: 2 instances in 1 unit for 3 requests\n"), "{listing}");
    for instance in instances {
        assert_eq!(
            (&instance["kernel"], &instance["unit"]),
            (&json!("binary"), &json!("products"))
        );
        assert_eq!(instance["archs"], json!(["sm_80", "sm_90"]));
        assert!(listing.contains(instance["cpp"].as_str().unwrap()));
        assert!(listing.contains(instance["requests"][0].as_str().unwrap()));
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let project = Project::new(SPEC);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let outcome = expect_exit(0, kernsmith().arg("plan").arg(&project.spec).stdout(writer));
    assert_eq!(outcome.stderr, "");
}

#[test]
fn the_manifest_lists_exactly_what_was_written() {
    let project = generated();
    let manifest = manifest(&project);
    assert_eq!((&manifest["version"], &manifest["name"]), (&json!(1), &json!("tiny")));
    assert_eq!(manifest["entries"][0]["symbol"], "tiny_binary");
    assert_eq!(manifest["units"][0]["source"], "src/products.cu");

    let mut written = snapshot(&project.out);
    for file in manifest["files"].as_array().unwrap() {
        let (bytes, _) = written.remove(std::path::Path::new(file.as_str().unwrap())).unwrap();
        let start: String = String::from_utf8(bytes).unwrap().lines().take(2).collect();
        assert!(start.contains(kernsmith::emit::MARKER), "{file} has no marker");
    }
    assert_eq!(
        written.into_keys().collect::<Vec<_>>(),
        ["manifest.json"].map(std::path::Path::new)
    );
}

#[test]
fn unchanged_files_are_not_touched() {
    let project = generated();
    let before = snapshot(&project.out);
    expect_exit(0, &mut project.command("generate"));
    expect_exit(0, project.command("generate").arg("--check"));
    assert!(snapshot(&project.out) == before);
}

#[test]
fn check_names_what_generate_then_mends() {
    let project = generated();
    fs::write(project.out.join("src/mine.cu"), "// not Kernsmith's").unwrap();
    fs::write(project.out.join("include/tiny.h"), "edited").unwrap();
    fs::write(&project.spec, SPEC.replace("products", "renamed")).unwrap();
    let before = snapshot(&project.out);
    let outcome = expect_exit(1, project.command("generate").args(["--check", "--json"]));
    outcome.assert_stderr_has(&[
        "stale: include/tiny.h",
        "missing: src/renamed.cu",
        "left over: src/products.cu",
    ]);
    let left_over = json!({"path": "src/products.cu", "drift": "left_over"});
    assert!(outcome.json()["differences"].as_array().unwrap().contains(&left_over));
    assert!(snapshot(&project.out) == before);

    expect_exit(0, &mut project.command("generate"));
    expect_exit(0, project.command("generate").arg("--check"));
    assert!(project.out.join("src/mine.cu").exists());
    assert!(!project.out.join("src/products.cu").exists());
}

#[test]
fn libraries_are_removed_when_their_sources_change() {
    let project = generated();
    let library = project.out.join("lib/libtiny.so");
    fs::create_dir(project.out.join("lib")).unwrap();
    fs::write(&library, "from an earlier build").unwrap();
    expect_exit(0, &mut project.command("generate"));
    assert!(library.exists());

    fs::write(&project.spec, SPEC.replace("mul", "add")).unwrap();
    expect_exit(0, &mut project.command("generate")).assert_stderr_has(&["removed", "libtiny.so"]);
    assert!(!library.exists());
}

#[test]
fn another_librarys_folder_is_left_alone() {
    let project = generated();
    let before = snapshot(&project.out);
    fs::write(&project.spec, SPEC.replace("tiny", "other")).unwrap();
    for command in ["generate", "build"] {
        expect_exit(2, &mut project.command(command)).assert_stderr_has(&["library `tiny`"]);
    }
    assert!(snapshot(&project.out) == before);
}

#[test]
fn check_creates_no_folder() {
    let project = Project::new(SPEC);
    expect_exit(1, project.command("generate").arg("--check"));
    assert!(!project.out.exists());
}

#[test]
fn a_users_file_is_never_overwritten() {
    for file in ["include/tiny.h", "manifest.json", "lib/libtiny.so", "src"] {
        let project = Project::new(SPEC);
        let path = project.out.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, r#"{"version": 3, "files": []}"#).unwrap();
        let before = snapshot(&project.out);
        expect_exit(2, &mut project.command("generate")).assert_stderr_has(&["refusing", file]);
        assert!(snapshot(&project.out) == before);
    }
}

#[test]
fn markers_identify_files_whose_manifest_is_gone() {
    let project = generated();
    fs::remove_file(project.out.join("manifest.json")).unwrap();
    expect_exit(0, project.command("generate").args(["--arch", "sm_86"]));
    assert_eq!(manifest(&project)["archs"], json!(["sm_86"]));
}

#[test]
fn a_manifest_that_cannot_be_trusted_stops_everything() {
    let project = generated();
    let edited = |key: &str, value: Value| {
        let mut manifest = manifest(&project);
        manifest[key] = value;
        manifest.to_string()
    };
    for (text, cause) in [
        (edited("version", json!(2)), "newer Kernsmith"),
        (edited("files", json!(["../spec.yaml"])), "outside its folder"),
        (edited("files", json!([project.spec])), "outside its folder"),
        (format!("<<<<<<<\n{}", manifest(&project)), "is damaged"),
    ] {
        fs::write(project.out.join("manifest.json"), text).unwrap();
        let before = snapshot(project.folder.path());
        expect_exit(2, &mut project.command("generate")).assert_stderr_has(&[cause]);
        assert!(snapshot(project.folder.path()) == before);
    }
}

#[test]
fn the_output_folder_cannot_be_a_file() {
    let project = Project::new(SPEC);
    fs::write(&project.out, "").unwrap();
    expect_exit(2, &mut project.command("generate")).assert_stderr_has(&["is not a folder"]);
}

#[test]
fn racing_commands_leave_the_output_of_one() {
    let project = Project::new(SPEC);
    let generate = |index: usize| {
        let spec = project.spec.with_file_name(format!("{index}.yaml"));
        fs::write(&spec, SPEC.replace("products", &format!("unit{index}"))).unwrap();
        let mut command = kernsmith();
        command.arg("generate").arg(spec).arg("-o").arg(&project.out).stdout(Stdio::null());
        command
    };
    let children: Vec<_> = (0..6).map(|index| generate(index).spawn().unwrap()).collect();
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    let is_current =
        |&index: &usize| generate(index).arg("--check").output().unwrap().status.success();
    assert_eq!((0..6).filter(is_current).count(), 1);
    let listed = manifest(&project)["files"].as_array().unwrap().len();
    assert_eq!(snapshot(&project.out).len(), listed + 1);
}
