//! `kernsmith completions`

use test_support::expect_exit;

use crate::probe::Workspace;

/// Types each line into an interactive bash, and prints what it becomes after a tab.
const TYPIST: &str = r#"
import os, pty, re, sys
pid, terminal = pty.fork()
if pid == 0:
    os.environ.update(TERM="dumb", INPUTRC="/dev/null", HISTFILE="/dev/null", PS1="ready> ")
    os.execvp("bash", ["bash", "--norc", "--noprofile", "-i"])
def answer(keys, pattern):
    os.write(terminal, keys.encode())
    seen = b""
    while not (found := re.search(pattern, seen)):
        seen += os.read(terminal, 4096)
    return found
answer("", rb"ready> ")
answer("""source ./script; bind -x '"\\C-t": echo "<$((1+1))$READLINE_LINE>"; READLINE_LINE='\n""", rb"ready> $")
for line in sys.argv[1:]:
    print(answer(f"kernsmith {line}\t\x14", rb"<2kernsmith (.*)>\r")[1].decode())
"#;

#[test]
fn bash_completes_commands_options_files_and_folders() {
    let workspace = Workspace::new("home");
    let script = expect_exit(0, &mut workspace.kernsmith(&["completions", "bash"])).stdout;
    workspace.write("script", script);
    workspace.write("only/a spec.yaml", "");
    workspace.write("cuda.txt", "");
    let cases = [
        ("bu", "build "),
        ("build --dep", "build --depfile "),
        ("build pro", "build probe.yaml "),
        ("build only/", r"build only/a\ spec.yaml "),
        ("build probe.yaml -o cu", "build probe.yaml -o cuda/"),
        ("audit --html only/a", r"audit --html only/a\ spec.yaml "),
        ("completions z", "completions zsh "),
        ("cmake ins", "cmake install "),
        ("cmake desc", "cmake desc"),
    ];
    let mut typist = workspace.command("timeout");
    typist.args(["60", "python3", "-c", TYPIST]).args(cases.map(|(typed, _)| typed));
    let lines = expect_exit(0, &mut typist).stdout;
    assert_eq!(lines.lines().collect::<Vec<_>>(), cases.map(|(_, completed)| completed));
}

#[test]
fn other_shells_get_a_script_and_unknown_ones_a_list() {
    let workspace = Workspace::new("home");
    for (shell, part) in [("zsh", ":DIR:_files -/"), ("fish", "__fish_complete_directories")] {
        let script = expect_exit(0, &mut workspace.kernsmith(&["completions", shell])).stdout;
        assert!(script.contains(part) && script.contains("depfile"), "{script}");
    }
    expect_exit(2, &mut workspace.kernsmith(&["completions", "csh"])).assert_stderr_has(&["bash"]);
}
