//! A user's C++ that does not compile or link.

use test_support::{Project, expect_exit};

const HEADER: &str = r#"
void defined_elsewhere(int);

template <int N>
__device__ float factor() {
  static_assert(N % 2 == 0, "N must be even");
  return N;
}

template <int N>
__global__ void scale(float* out, float eps) {
  __shared__ float staged[N];
  staged[threadIdx.x] = eps * factor<N>();
  __syncthreads();
  *out = staged[1];
}

template <int N>
void launch(float*, float, cudaStream_t) { defined_elsewhere(N); }
"#;

/// `global` is on line 6, and the matrix's maps on lines 9 and 10.
const SPEC: &str = "name: broken
archs: [sm_80]
kernels:
  scale:
    include: scale.cuh
    global: scale<{n}>
    unit: all
    matrix:
      - {n: [2, 4]}
      - {n: [6, 8]}
    args: {out: 'mut f32[1]', eps: f32}
    launch: {grid: 1, block: 2}
";

struct Report {
    project: Project,
    /// What Kernsmith says first, once the other sources have finished.
    summary: String,
    /// What the compiler or the linker said.
    output: String,
}

fn fail(spec: &str, header: &str) -> Report {
    let project = Project::new(spec);
    project.write("scale.cuh", header);
    let stderr = expect_exit(1, project.command("build").args(["-j", "1"])).stderr;
    let progress = stderr.split_inclusive('\n').take_while(|line| !line.starts_with("error: "));
    let report = &stderr[progress.map(str::len).sum()..];
    let (summary, output) = report.split_once("\n\nerror: cannot ").expect(&stderr);
    assert!(!stderr.contains("ks-search") && !project.out.exists(), "{stderr}");
    Report { summary: summary.to_owned(), output: output.to_owned(), project }
}

impl Report {
    fn place(&self, line: usize) -> String {
        format!("{}:{line}", self.project.spec.display())
    }

    #[track_caller]
    fn assert_says(&self, parts: &[&str]) {
        for part in parts {
            assert!(self.summary.contains(part), "no `{part}` in:\n{}", self.summary);
        }
    }

    #[track_caller]
    fn assert_blames_only_the_kernel(&self, line: usize) {
        self.assert_says(&[&format!("kernel: scale at {}\n", self.place(line))]);
        assert!(!self.summary.contains("instance:"), "{}", self.summary);
    }
}

#[test]
fn an_error_within_a_template_names_the_instance_and_its_row() {
    let report = fail(&SPEC.replace("[6, 8]", "[7, 8, 9]"), HEADER);
    let expected = format!(
        "error: static assertion failed: N must be even\n  instance: scale<7>\n  \
         request: scale/n=7\n  asked for at: {}\n  row from: {}\n  likewise: scale/n=9",
        report.place(6),
        report.place(10)
    );
    assert_eq!(report.summary, expected);
    let header = report.project.path("scale.cuh").canonicalize().unwrap();
    assert!(
        report.output.contains(&format!("{}(6): error", header.display())),
        "{}",
        report.output
    );
}

#[test]
fn a_wrong_argument_type_is_named() {
    let report = fail(&SPEC.replace("eps: f32", "eps: f64"), HEADER);
    let headline = report.summary.lines().next().unwrap();
    assert!(headline.starts_with("error: static assertion failed: "), "{headline}");
    assert!(
        headline.contains("eps") && headline.contains("f64") && !headline.contains('?'),
        "{headline}"
    );
    report.assert_says(&["instance: scale<2>", &report.place(6)]);
}

#[test]
fn an_error_that_cites_no_line_is_traced_to_its_instance() {
    let report = fail(&SPEC.replace("[6, 8]", "[100000, 8]"), HEADER);
    report.assert_says(&["too much shared data", "instance: scale<100000>\n", &report.place(10)]);
}

#[test]
fn errors_that_no_instance_causes_blame_the_kernel() {
    let missing = fail(&SPEC.replace("scale.cuh", "absent.cuh"), HEADER);
    missing.assert_says(&["absent.cuh: No such file", "`include_dirs`"]);
    missing.assert_blames_only_the_kernel(6);

    // Every instance fails too, but only as a consequence.
    let broken = fail(SPEC, &HEADER.replace("float eps)", "flaot eps)"));
    broken.assert_says(&["flaot"]);
    broken.assert_blames_only_the_kernel(6);
}

#[test]
fn an_error_in_an_entry_point_blames_the_kernel() {
    let report = fail(&SPEC.replace("grid: 1", r#"grid: 'cpp("no_such_name")'"#), HEADER);
    report.assert_says(&["no_such_name", "entry point"]);
    report.assert_blames_only_the_kernel(4);
}

#[test]
fn an_undefined_symbol_is_named_with_its_kernel() {
    let spec = SPEC.replace("global: scale", "host: launch");
    let report = fail(spec.split("    launch:").next().unwrap(), HEADER);
    report.assert_says(&["error: `defined_elsewhere(int)` is used but never defined"]);
    report.assert_blames_only_the_kernel(6);
}
