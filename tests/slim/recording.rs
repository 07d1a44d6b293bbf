//! Records programs that run on a stand-in for the driver, and applies those recordings.

use std::ffi::OsString;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use kernsmith_binary::{inventory, scan};
use serde_json::Value;
use test_support::{AWKWARD_NAME, Outcome, Project, expect_exit, stand_in};

use crate::fixtures::{self, ON_HOPPER, UNITS};
use crate::{audit, bytes, slim, slim_command};

fn record(usage: &Path) -> Command {
    let mut command = crate::record(usage);
    stand_in::use_driver(&mut command);
    command
}

struct Scene {
    folder: tempfile::TempDir,
    library: PathBuf,
    usage: PathBuf,
}

impl Scene {
    fn new(link_flags: &[&str]) -> Scene {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().join(AWKWARD_NAME);
        fs::create_dir(&home).unwrap();
        fs::copy(fixtures::library(link_flags), home.join("libprobe.so")).unwrap();
        Scene { library: home.join("libprobe.so"), usage: home.join("usage.jsonl"), folder }
    }

    /// Records a run that maps the library, loads the cubin for sm_90 of its first unit, and
    /// launches that. `before` goes in front of the program's command line, and `after` behind it.
    fn record(&self, status: i32, before: &[&str], after: &[OsString]) -> Outcome {
        let inventory = inventory::of_paths(&[UNITS[0].fatbin()], &()).unwrap();
        let (mut cubin, path) = (Vec::new(), self.folder.path().join("loaded.cubin"));
        let index =
            inventory.modules.iter().position(|it| it.arch.sm == 90 && it.compressed_bytes == 0);
        scan::raw(&inventory, index.unwrap(), &mut cubin).unwrap();
        fs::write(&path, cubin).unwrap();
        let mut command = record(&self.usage);
        command.args(before).args(["python3", "-S"]).arg(fixtures::source("program.py"));
        command
            .arg("map")
            .arg(&self.library)
            .arg("load")
            .arg(path)
            .args(["launch", &UNITS[0].kernel()]);
        expect_exit(status, command.args(after))
    }

    fn flag(&self) -> String {
        format!("--usage={}", self.usage.display())
    }

    fn slimmed(&self, input: &Path, flags: &[&str]) -> Vec<String> {
        let copy = self.folder.path().join("copy.so");
        slim(input, &copy, &[&[&*self.flag()], flags].concat());
        let again = self.folder.path().join("again.so");
        slim(&copy, &again, &[&[&*self.flag()], flags].concat());
        assert!(fs::read(again).unwrap() == fs::read(&copy).unwrap());
        // An array that nothing ever gave to the driver may be all zeros, at which the probe throws.
        let script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).probe_registered()";
        let printed =
            expect_exit(0, Command::new("python3").args(["-S", "-c", script]).arg(copy)).stdout;
        fixtures::targets(&(printed + "no container, 42\n"))
    }

    fn refusal(&self) -> Outcome {
        expect_exit(
            2,
            &mut slim_command(&self.library, &self.folder.path().join("out"), &[&self.flag()]),
        )
    }
}

#[test]
fn what_no_run_loaded_goes_and_what_a_killed_child_loaded_stays() {
    for link_flags in [&[][..], &["-Wl,--build-id=none"]] {
        let scene = Scene::new(link_flags);
        scene.record(0, &[], &[]).assert_stderr_has(&["Recorded 1 module and 1 kernel"]);
        assert_eq!(scene.slimmed(&scene.library, &[]), ["sm_90", "", "", "sm_90", ""]);

        let then = ["load".into(), UNITS[2].compiled_from_ptx().into(), "kill".into(), "9".into()];
        scene.record(7, &["sh", "-c", "cd /; \"$@\"; exit 7", "sh"], &then);
        assert_eq!(
            scene.slimmed(&scene.library, &["--strip"]),
            ["sm_90", "", "compute_86", "sm_90", ""]
        );
        let with_another_gpu = ["sm_80 sm_90", "", "compute_75 compute_86", "sm_80 sm_90", ""];
        assert_eq!(scene.slimmed(&scene.library, &["--arch=80,90"]), with_another_gpu);
    }
}

#[test]
fn a_recording_applies_only_to_the_build_that_was_mapped() {
    let scene = Scene::new(&[]);
    scene.record(0, &[], &[]);
    let other_build = fixtures::library(&["-Wl,-z,now"]);
    let renamed = scene.folder.path().join("libother.so");
    fs::copy(&other_build, &renamed).unwrap();
    assert_eq!(scene.slimmed(&renamed, &["--arch=sm_90"]), ON_HOPPER[..5]);
    let report = audit(&renamed, &[&scene.flag()]);
    assert_eq!(report["unmapped"], serde_json::json!([renamed]));
    assert!(report["findings"].as_array().unwrap().iter().all(|it| it["kind"] != "unused"));
    fs::copy(&other_build, &scene.library).unwrap();
    scene.refusal().assert_stderr_has(&["another build", "record again"]);
}

#[test]
fn a_recording_that_missed_something_is_refused() {
    for (setting, words) in [
        ("CUDA_MODULE_LOADING=EAGER", "loaded eagerly"),
        ("CUPTI_IS_TAKEN=1", "MULTIPLE_SUBSCRIBERS"),
        ("CUPTI_IS_DETACHED=1", "took CUPTI away"),
    ] {
        let scene = Scene::new(&[]);
        scene.record(0, &[], &[]);
        scene.record(0, &["env", setting], &[]).assert_stderr_has(&["error", words]);
        scene.refusal().assert_stderr_has(&["usage.jsonl:", words]);
    }
    let scene = Scene::new(&[]);
    expect_exit(0, record(&scene.usage).arg("true")).assert_stderr_has(&["no module was recorded"]);
    scene.refusal().assert_stderr_has(&["no run"]);
    let mut eager = record(&scene.usage);
    expect_exit(2, eager.arg("true").env("CUDA_MODULE_LOADING", "EAGER"))
        .assert_stderr_has(&["EAGER"]);
}

#[test]
fn a_usage_file_may_be_saved_another_way_but_not_damaged() {
    let scene = Scene::new(&[]);
    scene.record(0, &[], &[]);
    let (clean, expected) =
        (fs::read_to_string(&scene.usage).unwrap(), scene.slimmed(&scene.library, &[]));
    fs::write(&scene.usage, format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n").trim_end()))
        .unwrap();
    assert_eq!(scene.slimmed(&scene.library, &[]), expected);
    scene.record(0, &[], &[]);
    assert_eq!(scene.slimmed(&scene.library, &[]), expected);
    for (line, words) in
        [(r#"{"version":2,"modu"#, "delete this line"), (r#"{"version":3}"#, "upgrade")]
    {
        fs::write(&scene.usage, format!("{clean}{line}\n")).unwrap();
        scene
            .refusal()
            .assert_stderr_has(&[&format!("usage.jsonl:{}", clean.lines().count() + 1), words]);
    }

    let before = fs::read(&scene.library).unwrap();
    expect_exit(2, record(&scene.library).arg("true")).assert_stderr_has(&["not a usage file"]);
    assert!(fs::read(&scene.library).unwrap() == before);
}

#[test]
fn a_spec_and_slim_each_take_their_own_lines_from_one_file() {
    let scene = Scene::new(&[]);
    let line = r#"{"version":1,"library":"x","request":"f/op=add/dtype=f32","count":1}"#;
    let script = format!("echo '{line}' >> \"$KERNSMITH_RECORD\"; exec \"$@\"");
    scene.record(0, &["sh", "-c", &script, "sh"], &[]);
    assert_eq!(scene.slimmed(&scene.library, &[])[0], "sm_90");
    let project = Project::new(
        "name: x\nkernels:\n  f: {family: elementwise, matrix: {op: [add, mul], dtype: [f32]}}",
    );
    let mut plan = crate::kernsmith("plan");
    let planned = expect_exit(0, plan.arg(&project.spec).args([&scene.flag(), "--json"])).json();
    assert_eq!(planned["instances"].as_array().unwrap().len(), 1, "{planned}");
}

#[test]
fn the_exit_status_and_signals_pass_through() {
    let folder = tempfile::tempdir().unwrap();
    let usage = folder.path().join("usage.jsonl");
    assert_eq!(
        expect_exit(3, record(&usage).args(["sh", "-c", "echo \"$0\"; exit 3", "-o $x"])).stdout,
        "-o $x\n"
    );
    expect_exit(127, record(&usage).arg("/no/such/program")).assert_stderr_has(&["cannot run"]);
    assert_eq!(
        record(&usage).args(["sh", "-c", "kill -USR2 $$"]).output().unwrap().status.signal(),
        Some(libc::SIGUSR2)
    );

    let script = "trap 'exit 42' TERM; echo ready; while :; do sleep 0.01; done";
    let mut child =
        record(&usage).args(["sh", "-c", script]).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    expect_exit(0, Command::new("sh").arg("-c").arg(format!("kill {}", child.id())));
    assert_eq!(child.wait().unwrap().code(), Some(42));
}

#[test]
fn a_signal_arrives_once_whether_it_is_sent_to_record_or_to_its_group() {
    // Real-time signals queue up, so a repeated one cannot merge with the first.
    let script = "import os, signal, time\n\
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN])\n\
        for send in [os.killpg, os.kill] * 3:\n \
        time.sleep(0.1); send(os.getppid(), signal.SIGRTMIN); count = 0\n \
        while signal.sigtimedwait([signal.SIGRTMIN], 0.1 if count else 9): count += 1\n \
        print(count, end='')";
    let folder = tempfile::tempdir().unwrap();
    let mut command = record(&folder.path().join("usage.jsonl"));
    command.args(["python3", "-S", "-c", script]).process_group(0);
    assert_eq!(expect_exit(0, &mut command).stdout, "111111");
}

#[test]
fn cupti_is_found_beside_the_program_that_is_recorded() {
    let folder = tempfile::tempdir().unwrap();
    let packages = folder.path().join("lib/python3.12/site-packages/nvidia/cuda_cupti/lib");
    fs::create_dir_all(&packages).unwrap();
    fs::create_dir(folder.path().join("bin")).unwrap();
    fs::write(packages.join("libcupti.so.12"), "").unwrap();
    std::os::unix::fs::symlink("/bin/sh", folder.path().join("bin/python")).unwrap();
    let mut command = crate::record(&folder.path().join("usage.jsonl"));
    command.arg(folder.path().join("bin/python")).args(["-c", "echo \"$KERNSMITH_RECORD_CUPTI\""]);
    let tried = expect_exit(0, command.env_remove("KERNSMITH_CUPTI")).stdout;
    assert_eq!(
        tried.lines().next().map(PathBuf::from),
        packages.join("libcupti.so.12").canonicalize().ok()
    );
}

#[test]
fn every_view_of_the_audit_divides_the_stored_bytes() {
    let scene = Scene::new(&[]);
    scene.record(0, &[], &[]);
    let page = scene.folder.path().join("size.html");
    let flags = [
        &*scene.flag(),
        "--by=arch,file,unit,template,kernel",
        "--what-if=usage",
        "--html",
        page.to_str().unwrap(),
    ];
    let report = audit(&scene.library, &flags);
    let sum = |rows: &Value, key: &str| {
        rows.as_array().unwrap().iter().map(|it| it[key].as_u64().unwrap()).sum::<u64>()
    };
    let views = report["by"].as_array().unwrap().iter().map(|view| &view["groups"]);
    for rows in views.chain([&report["archs"], &report["sections"]]) {
        assert_eq!(report["device"]["used_bytes"], sum(rows, "used_bytes"));
        assert_eq!(sum(rows, "used_bytes") + sum(rows, "unused_bytes"), sum(rows, "stored_bytes"));
    }

    let copy = scene.folder.path().join("copy.so");
    let printed = expect_exit(0, &mut slim_command(&scene.library, &copy, &[&scene.flag()])).stdout;
    assert!(
        printed.contains("must check its launches") && printed.contains("kernsmith record"),
        "{printed}"
    );
    let used = &report["device"]["used_bytes"];
    assert_eq!(audit(&copy, &[])["device"]["stored_bytes"], *used);
    assert_eq!(report["what_if"]["after"]["file_bytes"], bytes(&copy));
    assert_eq!(report["findings"][0]["kind"], "unused");
    assert!(
        fs::read_to_string(page)
            .unwrap()
            .contains(&format!(",{used},{}]", report["device"]["unused_bytes"]))
    );
}
