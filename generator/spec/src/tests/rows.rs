//! Row files as scripts and spreadsheets save them.

use super::{Loaded, Machine, axes, kernel_with, load, load_at};
use crate::expr::Value;
use crate::{AxisValues, Options, limits};

const CSV: &str = "dtype,tile.m,split,tile.n\nf16,64,true,32\nbf16,128,false,8\n";
const JSON: &str = r#"[{"dtype": "f16", "tile": {"m": 64, "n": 32}, "split": true},
 {"dtype": "bf16", "tile": {"m": 128, "n": 8}, "split": false}]"#;
const ROWS: &str =
    "dtype=f16 tile={m: 64, n: 32} split=true | dtype=bf16 tile={m: 128, n: 8} split=false";

fn load_beside(spec: &str, name: &str, content: &str) -> Loaded {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), content).unwrap();
    load_at(&folder.path().join("spec.yaml"), &Machine::default(), &Options::default(), spec)
}

fn rows(name: &str, content: &str) -> Loaded {
    load_beside(&kernel_with(&format!("rows: {name}")), name, content)
}

/// The values of a CSV's only column.
fn column(cells: &str) -> Vec<Value> {
    let spec = rows("r.csv", &format!("x\n{}", cells.replace(' ', "\n"))).valid();
    let values = spec.kernels[0].matrix.iter().map(|row| match &row.axes[0].values {
        AxisValues::Listed(values) => values[0].value.clone(),
        AxisValues::Computed(_) => panic!("a cell is data"),
    });
    values.collect()
}

#[test]
fn forms_of_one_csv_agree() {
    let quoted = CSV.trim_end().replace(',', "\" , \"").replace('\n', "\"\n \"");
    let forms = [
        CSV.to_owned(),
        CSV.trim_end().to_owned(),
        format!("\u{feff}{CSV}").replace('\n', "\r\n"),
        CSV.replace('\n', "\r"),
        CSV.replace(',', ";"),
        CSV.replace(',', "\t"),
        CSV.replace(',', " | "),
        CSV.replace(',', "\t,  "),
        format!("sep=;\r\n{}", CSV.replace(',', ";")),
        format!("\n# tuned; größe\n{}# end", CSV.replace('\n', "\n\n ,,,\n")),
        format!("Tuning results\n\n{CSV}"),
        format!("Results,,,\n\"Tuned on 2 GPUs, in May\",,,\n,,,\n{CSV}"),
        format!("Tuned on an H100, 3.5\" wide\nDate:;2026-05-01\n{}", CSV.replace(',', ";")),
        CSV.replace("32\n", "32\ndtype,tile.m,split,tile.n\n"),
        CSV.replace("32\n", "32\n\u{feff}\"DTYPE\",Tile.M,split,tile.n\n"),
        CSV.replace('\n', ",,\n").trim_end().to_owned(),
        format!("\"{quoted}\""),
        CSV.replace("true", "TRUE").replace("false", "False").replace("64", "64.0"),
        CSV.replace("\nf16", "\ntorch.float16").replace("128", "1.28E+02"),
    ];
    for form in forms {
        let spec = rows("r.csv", &form).valid();
        assert_eq!(axes(&spec.kernels[0]), ROWS, "{form}");
        let last = &spec.kernels[0].matrix[1].axes[0];
        let AxisValues::Listed(values) = &last.values else { panic!("a cell is data") };
        assert_eq!(spec.sources.text(last.name.span).trim_matches('"'), "dtype", "{form}");
        assert_eq!(spec.sources.text(values[0].span).trim_matches('"'), "bf16", "{form}");
    }
}

#[test]
fn forms_of_one_json_agree() {
    let forms = [
        JSON.to_owned(),
        format!("\u{feff}\r\n{JSON}\r\n"),
        format!(r#"{{"version": 1, "rows": {JSON}}}"#),
        format!(r#"{{"rows": {JSON}}}"#),
        JSON.replace("64", "64.0").replace("128", "\"128\"").replace("true", "\"True\""),
        JSON.replace(r#""tile": {"m": 64, "n": 32}"#, r#""tile.m": 64, "tile.\u006e": 32"#),
    ];
    for form in forms {
        let spec = rows("größe; $(x) it's.rows", &form).valid();
        assert_eq!(axes(&spec.kernels[0]), ROWS, "{form}");
        assert!(
            spec.sources.text(spec.kernels[0].matrix[1].span).starts_with(r#"{"dtype": "bf16""#)
        );
    }
}

#[test]
fn a_column_has_one_type() {
    assert!(matches!(column("half f32")[..], [Value::Dtype(..), Value::Dtype(..)]));
    assert!(matches!(column("half full")[..], [Value::Name(_), Value::Name(_)]));
    assert!(matches!(column("float double a::b")[0], Value::Name(_)));
    rows("r.csv", "t\nf16\nf32\nbf61")
        .refused(&["r.csv:4:1 `bf61` is not a dtype ~ `bf16`"])
        .unwrap();
    assert_eq!(column("1.0 0x10 1e3"), [1, 16, 1000].map(Value::Int));
    assert_eq!(column("1.0 2 0.5"), [1.0, 2.0, 0.5].map(Value::Float));
    assert_eq!(column("1e300"), [Value::Float(1e300)]);
    assert_eq!(column("\"a<1,\"\"b\"\">\""), [Value::Text("a<1,\"b\">".into())]);
}

#[test]
fn titles_headers_and_fractions_are_told_from_rows() {
    for (content, expected) in [
        ("Results\na\n1\n2\n", "a=1 | a=2"),
        ("Tuning results\na\nf16\na\nf32\n", "a=f16 | a=f32"),
        ("Tuned on H100, in May\na,b\n1,2\n", "a=1 b=2"),
        ("Results\na,b\nx,y\na,b\nz,w\n", "a=x b=y | a=z b=w"),
        ("Sweep,H100\na,b\nx,2\n", "a=x b=2"),
        ("Sweep,H100\ndtype,b\nf16,x\n", "dtype=f16 b=x"),
        ("GPU,H100,\n,,\na,b,c\n1,2,3\n", "a=1 b=2 c=3"),
        ("[autotune] best tiles\na,b\n1,2\n", "a=1 b=2"),
        ("[2026-05-01]\na,b\n1,2\n", "a=1 b=2"),
        ("a,b\na,b\n1,2\n", "a=1 b=2"),
        ("a,b\na,x\ny,b\n", "a=a b=x | a=y b=b"),
        ("a\nx\ny\nz\n", "a=x | a=y | a=z"),
        ("a\nX|Y\nZ|W\n", "a=X|Y | a=Z|W"),
        ("a,b\n1.125,1\n2,1\n", "a=1.125 b=1 | a=2.0 b=1"),
        ("a\tb\n1.125\t0.5\n2\t1\n", "a=1.125 b=0.5 | a=2.0 b=1.0"),
    ] {
        assert_eq!(axes(&rows("r.csv", content).valid().kernels[0]), expected);
    }
}

#[test]
fn columns_take_the_letter_case_of_the_names_that_lack_one() {
    for (keys, header, expected) in [
        ("host: f<{a}>", "A,B", "a=1 b=2"),
        ("host: f<{blockM}>", "BLOCKM,B", "blockM=1 B=2"),
        ("host: f<{M}, {N}>", "m,n", "M=1 N=2"),
        ("host: f<{tile.m}>", "Tile.M,TILE_N", "tile={m: 1} tile_n=2"),
        ("host: f<{tile.m}, {tile.N}>", "tile.M,tile.N", "tile={m: 1, N: 2}"),
        ("host: f, select: {a: 1}, params: [b]", "A,B", "a=1 b=2"),
        ("host: f<{a}>", "A,a", "A=1 a=2"),
        ("host: f<{a}>", "a,B", "a=1 B=2"),
        ("host: f<{ab}>", "Ab,AB", "Ab=1 AB=2"),
        ("host: f<{a}>, args: {n: i64, x: 'f32[n]'}", "A,N", "a=1 N=2"),
        ("host: f, where: wide && arch > 80", "Wide,Arch", "Wide=1 Arch=2"),
        ("family: gemm, where: M > 1", "Dtype,M", "dtype=1 M=2"),
    ] {
        let keys = keys.replace("host: f<", "host: 'f<").replace("}>", "}>'");
        let spec = format!("name: d\nlet: {{wide: true}}\nkernels:\n  k: {{rows: r.csv, {keys}}}");
        let spec = load_beside(&spec, "r.csv", &format!("{header}\n1,2\n")).valid();
        assert_eq!(axes(&spec.kernels[0]), expected, "{keys}");
    }
}

#[test]
fn wrong_cells_are_located_in_their_file() {
    let cases = [
        ("a,b\n1,\n", "r.csv:2:1 this row has no value for `b`"),
        ("a,b\n1,2,3\n", "r.csv:2:5 this value's column has no name"),
        (",a\n0,1\n", "r.csv:2:1 ~ index=False"),
        ("a\0,\0b\0\n", "r.csv:1:1 ~ save it as UTF-8"),
        ("a,a\n1,2\n", "r.csv:1:3 the column `a` appears twice"),
        ("t,t.m\n1,2\n", "r.csv:1:3 `t.m` and `t` cannot both"),
        ("Tuned on H100\na,b\n1,\n", "r.csv:1:1 `Tuned on H100` is not a valid column name"),
        ("a b,c\nx,y\nz,w\n", "r.csv:1:1 `a b` is not a valid column name"),
        ("1,2\na,b\n3,4\n", "r.csv:1:1 `1` is not a valid column name"),
        ("Title\na,b\n1,2\n3,x\n5,6\n", "r.csv:4:3 the column `b` holds numbers"),
        ("a,b\nx,y\nb,a\nz,w\n", "r.csv:3:1 this line repeats the header in another order"),
        ("a\nx\na\nz\n", "r.csv:3:1 this line repeats the header ~ another name"),
        ("a\tb\n1.024\t1\n512\t2\n", "r.csv:2:1 `1.024` is ambiguous ~ `1024`"),
        ("a|b\n512|1\n16.000|2\n", "r.csv:3:1 `16.000` is ambiguous ~ `16000`"),
        ("a\n512\n1.024\n", "r.csv:3:1 `1.024` is ambiguous"),
        ("f16,64\nf32,128\n", "r.csv:1:5 `64` is not a valid column name ~ column names"),
        ("a,b\né,1\nü,n/a\nx,2\n", "r.csv:3:3 the column `b` holds numbers"),
        ("a;b\n1;0,5\n", "r.csv:2:3 `0,5` is ambiguous"),
        ("a,b\n1,\"1,024\"\n", "r.csv:2:3 `1,024` is ambiguous"),
        ("a;b\n1;1.024\n", "r.csv:2:3 `1.024` is ambiguous ~ `1024`"),
        ("a,b\n1,\"x\n2,y\n", "r.csv:2:3 this quote is not closed"),
        ("a\n99999999999999999999\n", "r.csv:2:1 ~ out of range"),
        ("a,b\n", "5:11 this file has no rows"),
        ("", "5:11 this file has no rows"),
        ("[]", "5:11 this file has no rows"),
        ("[{\"a\": 1},\n {\"a\": null}]", "r.csv:2:8 this row has no value for `a`"),
        ("[{\"a\": 1, \"a\": 2}]", "r.csv:1:11 this row has `a` twice"),
        ("[{\"a\": [1]}]", "r.csv:1:8 ~ cannot be a list"),
        ("[{\"a\": \"x\\n#y\"}]", "r.csv:1:8 ~ control character"),
        ("[[1]]", "r.csv:1:2 a row is an object"),
        ("[{\"é\": 1}]", "r.csv:1:3 `é` is not a valid column name"),
        ("[{\"a\": \"é\"},\n {\"a\": \"é\", 'b': 2}]", "r.csv:2:13 invalid JSON"),
        ("{\"a\": 1}\n{\"a\": 2}", "r.csv:2:1 invalid JSON ~ one array"),
        ("{\"a\": [1]}", "r.csv:1:1 this object has no `rows`"),
        ("{\"rows\": [], \"verison\": 1}", "r.csv:1:14 ~ did you mean `version`?"),
        ("{\"novel\": 1, \"version\": 2}", "r.csv:1:25 ~ format 2 ~ upgrade"),
    ];
    for (content, expected) in cases {
        assert!(rows("r.csv", content).refused(&[expected]).is_none());
    }
}

#[test]
fn rows_is_one_file_in_place_of_a_matrix() {
    for (lines, expected) in [
        ("rows: none.csv", "5:11 cannot read folder/none.csv ~ the spec's folder"),
        ("rows: /", "5:11 / is not a file"),
        ("rows: [{a: 1}]", "5:11 ~ under `matrix`"),
        ("rows: r.csv\nmatrix: {a: 1}", "5:11 ~ both `matrix` and `rows`"),
    ] {
        load(&kernel_with(lines)).refused(&[expected]);
    }
}

#[test]
fn kernels_share_a_file_and_its_limits() {
    let twice = kernel_with("rows: r.csv").replace("  k:", "  k: &k") + "  twin: *k\n";
    let spec = load_beside(&twice, "r.csv", CSV).valid();
    assert_eq!((spec.sources.iter().count(), &*axes(&spec.kernels[1])), (2, ROWS));
    let half = format!("a\n{}", "1\n".repeat(limits::ROWS as usize / 2 + 1));
    load_beside(&twice, "r.csv", &half).refused(&["5:11 ~ 250000 rows"]);
}

#[test]
fn no_small_edit_of_a_row_file_panics() {
    for text in ["a, \"t.m\"\r\né,\"1\"\n", r#"{"rows":[{"a":{"b":"é\u0041"}}]}"#] {
        for (offset, character) in text.char_indices() {
            let (before, after) = (&text[..offset], &text[offset + character.len_utf8()..]);
            let edits =
                "\",;\t\r\n#{[]}\\ é\u{feff}".chars().map(|new| format!("{before}{new}{after}"));
            for edited in edits.chain([before.to_owned(), format!("{before}{after}")]) {
                let loaded = rows("r.csv", &edited);
                assert_eq!(loaded.spec.is_some(), loaded.errors.is_empty(), "{edited}");
            }
        }
    }
}
