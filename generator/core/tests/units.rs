//! How instances are grouped, and how little of that an edit moves. `--nocapture` shows the figures.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::rc::Rc;

use kernsmith::emit::{Kind, emit};
use kernsmith::pipeline::plan_text;
use kernsmith_plan::Plan;
use kernsmith_spec::Options;

fn plan(kernels: &str) -> Plan {
    let text = format!("name: lib\narchs: [80]\nkernels:\n{kernels}");
    let planned = plan_text("spec.yaml", &text, &Options::default());
    planned.unwrap_or_else(|errors| panic!("{errors}")).plan
}

/// What the object cache sees of each source: its path, its text, and the generated headers that it
/// includes, however indirectly.
fn sources(plan: &Plan, is_wanted: fn(Kind) -> bool) -> BTreeMap<String, Vec<Rc<str>>> {
    let files = emit(plan);
    let base_name = |path: &str| path.rsplit('/').next().unwrap().to_owned();
    let mut known = BTreeMap::new();
    for file in files.iter().filter(|file| file.kind == Kind::Header || is_wanted(file.kind)) {
        let lines = file.text.lines().filter_map(|line| line.strip_prefix("#include \""));
        let includes: Vec<String> = lines.map(|rest| base_name(rest.trim_matches('"'))).collect();
        let twin = known.insert(base_name(&file.path), (Rc::<str>::from(&*file.text), includes));
        assert!(twin.is_none(), "two of {}", file.path);
    }
    let read_by = |path: &str| {
        let (mut read, mut pending) = (BTreeMap::new(), vec![base_name(path)]);
        while let Some(name) = pending.pop() {
            if let Some((text, includes)) = known.get(&name)
                && read.insert(name, text.clone()).is_none()
            {
                pending.extend_from_slice(includes);
            }
        }
        read.into_values().collect()
    };
    let wanted = files.iter().filter(|file| is_wanted(file.kind));
    wanted.map(|file| (file.path.clone(), read_by(&file.path))).collect()
}

fn units(plan: &Plan) -> BTreeMap<String, Vec<Rc<str>>> {
    sources(plan, |kind| matches!(kind, Kind::Device(_)))
}

fn to_compile<'a, T: PartialEq>(
    before: &BTreeMap<String, T>,
    after: &'a BTreeMap<String, T>,
) -> Vec<&'a str> {
    let changed = after.iter().filter(|(path, texts)| before.get(*path) != Some(texts));
    changed.map(|(path, _)| path.as_str()).collect()
}

/// A kernel's name and keys, and one map of its matrix.
type Row = (String, String);

fn spec<'a>(rows: impl Iterator<Item = &'a Row>) -> String {
    let (mut text, mut last) = (String::new(), "");
    for (kernel, row) in rows {
        if kernel != last {
            writeln!(text, "  {}\n    matrix:", kernel.replace(" ; ", "\n    ")).unwrap();
            last = kernel;
        }
        writeln!(text, "      - {{{row}}}").unwrap();
    }
    text
}

/// The same operations under several options, whose symbols therefore start alike, and expressions.
fn family_rows() -> Vec<Row> {
    let dtypes =
        ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "bf16", "f32", "f64"];
    let ops =
        ["add", "sub", "mul", "div", "floor_div", "remainder", "pow", "min", "eq", "lt", "le"];
    let mut rows = Vec::new();
    for variant in 0..3 {
        let kernel = format!("ops{variant}: ; family: elementwise ; defines: {{V: {variant}}}");
        for (op, dtype) in ops.iter().flat_map(|op| dtypes.map(|dtype| (op, dtype))) {
            rows.push((kernel.clone(), format!("op: {op}, dtype: {dtype}")));
        }
    }
    for factor in 2..95 {
        let kernel =
            format!("by{factor}: ; family: elementwise ; inputs: [a] ; expr: a * {factor}");
        rows.extend(dtypes.map(|dtype| (kernel.clone(), format!("dtype: {dtype}"))));
    }
    rows
}

fn template_rows() -> Vec<Row> {
    let args = "args: {x: 'mut dtype[1]'}";
    let kernels = [
        format!(
            "fill: ; include: a.cuh ; global: fill<{{dtype}}, {{n}}> ; {args} ; launch: {{grid: 1, block: n}}"
        ),
        format!("run: ; include: a.cuh ; host: run<{{dtype}}, {{n}}> ; {args}"),
        "raw: ; include: b.cuh ; text: template void raw<{dtype}, {n}>();".to_owned(),
    ];
    let mut rows = Vec::new();
    for kernel in kernels {
        for (n, dtype) in (1..=92).flat_map(|n| ["f16", "f32", "i8", "i64"].map(|each| (n, each))) {
            rows.push((kernel.clone(), format!("dtype: [{dtype}], n: [{n}]")));
        }
    }
    rows
}

/// Starts from nine tenths of `rows`, and adds one and removes one in turn.
fn check_edits(name: &str, rows: &[Row], edits: usize) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut held: Vec<bool> = rows.iter().map(|_| random.u8(..10) != 0).collect();
    let planned = |held: &[bool]| {
        plan(&spec(rows.iter().zip(held).filter(|(_, held)| **held).map(|(row, _)| row)))
    };
    let first = planned(&held);
    let (instances, count) = (first.instances.len(), first.units.len());
    assert!(instances > 900 && count >= 12, "{instances} instances in {count} units");

    let mut before = units(&first);
    let mut changes = Vec::new();
    for edit in 0..edits {
        let adds = edit % 2 == 0;
        let candidates: Vec<usize> = (0..rows.len()).filter(|&row| held[row] != adds).collect();
        held[random.choice(candidates).unwrap()] = adds;
        let after = units(&planned(&held));
        changes.push(to_compile(&before, &after).len());
        before = after;
    }
    let mean = changes.iter().sum::<usize>() as f64 / changes.len() as f64;
    let (least, worst) = (*changes.iter().min().unwrap(), *changes.iter().max().unwrap());
    let single = changes.iter().filter(|&&changed| changed == 1).count();
    println!(
        "{name}: {instances} instances in {count} units; of {} edits, {single} changed one unit; \
         mean {mean:.2}, worst {worst}",
        changes.len()
    );
    assert!(least >= 1 && mean < 1.3 && worst < count / 2, "{changes:?}");
}

#[test]
fn an_edit_changes_about_one_unit_of_a_family() {
    check_edits("family", &family_rows(), 20);
}

#[test]
fn an_edit_changes_about_one_unit_of_templates() {
    check_edits("templates", &template_rows(), 20);
}

#[test]
#[ignore = "takes a minute"]
fn many_edits_change_about_one_unit_of_a_family() {
    check_edits("family", &family_rows(), 300);
}

#[test]
#[ignore = "takes a minute"]
fn many_edits_change_about_one_unit_of_templates() {
    check_edits("templates", &template_rows(), 300);
}

#[test]
fn the_order_of_rows_changes_no_unit_of_templates() {
    let mut rows = template_rows();
    let before = units(&plan(&spec(rows.iter())));
    rows.reverse();
    assert!(before == units(&plan(&spec(rows.iter()))));
}

#[test]
fn a_new_instance_changes_no_other_kernels_sources() {
    let compiled = |sizes: &str| {
        let kernels = format!(
            "  first: {{include: a.cuh, host: 'f<{{n}}>', matrix: {{n: [{sizes}]}}}}\n  \
             second: {{include: b.cuh, host: 'g<{{mode}}>', matrix: {{mode: [fast, exact]}}}}\n  \
             third: {{family: elementwise, matrix: {{op: add, dtype: f32}}}}\n"
        );
        sources(&plan(&kernels), |kind| !matches!(kind, Kind::Header | Kind::Bindings))
    };
    let (before, after) = (compiled("1, 2"), compiled("1, 2, 3"));
    let changed = to_compile(&before, &after);
    assert!(changed[0].starts_with("src/first_"), "{changed:?}");
    assert_eq!(changed[1..], ["src/ks_entry_first.cu", "src/ks_prepare.cu"]);
}

#[test]
fn light_instances_share_a_unit_and_heavy_ones_spread() {
    for (keys, least, most) in [
        ("global: 'f<{n}>'", 12, 48),
        ("host: 'f<{n}>'", 6, 24),
        ("host: 'f<{n}>', args: {scratch: workspace}", 2, 6),
        ("host: 'f<{n}>', requires: [cutlass]", 1, 2),
    ] {
        let counted = |count| plan(&format!("  k: {{{keys}, matrix: {{n: 0..{count}}}}}\n"));
        assert_eq!([most, most + 1].map(|count| counted(count).units.len()), [1, 2], "{keys}");
        let plan = counted(500);
        let sizes: Vec<usize> = plan.units.iter().map(|unit| unit.instances.len()).collect();
        assert!(sizes.iter().all(|size| (least..=most).contains(size)), "{keys}: {sizes:?}");
        assert_eq!(sizes.iter().sum::<usize>(), 500);
        for (index, instance) in plan.instances.iter().enumerate() {
            assert!(plan.units[instance.unit].instances.contains(&index));
        }
    }
}

#[test]
fn like_instances_stay_together() {
    let plan = plan(&spec(template_rows().iter().filter(|(kernel, _)| kernel.starts_with("fill"))));
    let mixed = plan.units.iter().filter(|unit| {
        let dtypes =
            unit.instances.iter().map(|&index| plan.instances[index].cpp.split(',').next());
        dtypes.collect::<BTreeSet<_>>().len() > 1
    });
    // Only where one of the four dtypes ends.
    assert!(plan.units.len() >= 8 && mixed.count() <= 3);
}

#[test]
fn a_default_name_gives_way_to_a_chosen_one() {
    let kernel = "  k: {global: 'f<{n}>', matrix: {n: [1]}}\n";
    let name = plan(kernel).units.remove(0).name;
    let both = plan(&format!("{kernel}  other: {{global: g, unit: {name}}}\n"));
    assert_eq!(both.units[both.instances[1].unit].name, name);
    assert_eq!(units(&both).len(), 2);
}
