//! `--html`, in a real browser.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use test_support::expect_exit;

use super::audit;
use super::browser::Browser;
use super::crafted::{Crafted, HOSTILE};
use super::hostile::spelled;
use crate::fixtures::{self, Mode};

const HERE: &str = "document.querySelector('.step:last-of-type').textContent";
const OVERFLOWS: &str = "document.documentElement.scrollWidth > innerWidth";

fn page(file: &Path, crafted: &Crafted) -> PathBuf {
    let page = crafted.beside("page.html");
    expect_exit(0, audit(file, &["--html"]).arg(&page));
    page
}

fn tile(title: &str) -> String {
    let titles = "[...document.querySelectorAll('.title')]";
    format!("{titles}.find((it) => it.textContent === {}).closest('.tile')", json!(title))
}

fn text(browser: &mut Browser, id: &str) -> String {
    browser.eval(&format!("document.getElementById('{id}').innerText")).as_str().unwrap().to_owned()
}

#[test]
#[ignore = "needs Chromium"]
fn works_in_a_browser() {
    let mut browser = Browser::start();
    let checks = [areas_are_proportional, zooming, searching, names_stay_text, a_large_tree];
    for check in checks {
        check(&mut browser);
        browser.assert_quiet();
    }
}

fn areas_are_proportional(browser: &mut Browser) {
    let (file, folder) = (fixtures::path(Mode::SharedLibrary), Crafted::usual());
    let report = expect_exit(0, &mut audit(&file, &["--json", "--by", "template"])).json();
    browser.open(&page(&file, &folder), 1400);
    browser.click(&tile("device code"));
    for metric in ["raw", "stored"] {
        browser.click(&format!("document.getElementById('{metric}')"));
        let tiles = browser.eval(
            "[...document.querySelectorAll('#map > .tile')].map((it) => [
                it.querySelector('.title')?.textContent, it.getBoundingClientRect().toJSON(),
                it.parentNode.getBoundingClientRect().toJSON()])",
        );
        let number = |value: &Value| value.as_f64().unwrap();
        let area = |it: &Value| number(&it["width"]) * number(&it["height"]);
        let groups = report["by"][0]["groups"].as_array().unwrap();
        let key = format!("{metric}_bytes");
        let (mut compared, mut covered) = (0, 0.0);
        for (at, tile) in tiles.as_array().unwrap().iter().enumerate() {
            let share = area(&tile[1]) / area(&tile[2]);
            covered += share;
            if let Some(group) = groups.iter().find(|group| group["name"] == tile[0]) {
                let expected = number(&group[&key]) / number(&report["device"][&key]);
                assert!((share - expected).abs() < 0.001, "{tile}: {share} for {expected}");
                compared += 1;
            }
            for other in &tiles.as_array().unwrap()[..at] {
                let is_before = |end, start| {
                    let gap = |a: &Value, b: &Value| number(&b[1][start]) - number(&a[1][end]);
                    gap(tile, other).max(gap(other, tile)) > -0.1
                };
                assert!(is_before("right", "left") || is_before("bottom", "top"), "{tile} {other}");
            }
        }
        assert!(compared >= 4 && (covered - 1.0).abs() < 0.002, "{compared} {covered} {tiles}");
    }
}

fn zooming(browser: &mut Browser) {
    let usual = Crafted::usual();
    browser.open(&page(&usual.file, &usual), 1400);
    browser.point_at(&tile("scale"));
    assert!(text(browser, "tooltip").contains("2 kernels"));
    browser.click(&tile("scale"));
    assert_eq!(browser.eval(HERE), "scale");
    assert_eq!(browser.eval("document.querySelectorAll('#map > .tile').length"), 2);

    for key in ["ArrowRight", "ArrowRight"] {
        browser.press(key);
    }
    assert!(text(browser, "selection").contains("scale<256>"));
    browser.press("Enter");
    assert_eq!(browser.eval(HERE), "scale<256>");
    browser.press("Escape");
    assert_eq!(browser.eval(HERE), "scale");
    browser.click("document.getElementById('up')");
    assert_eq!(browser.eval(HERE), "device code");
    browser.eval("new Promise((done) => { onpopstate = () => done(); history.back(); })");
    assert_eq!(browser.eval(HERE), "scale");
    browser.click("document.querySelector('.step')");
    assert_eq!(browser.eval(HERE), "usual.cubin");
}

fn searching(browser: &mut Browser) {
    let usual = Crafted::usual();
    browser.open(&page(&usual.file, &usual), 1400);
    browser.press("/");
    browser.call("Input.insertText", json!({"text": "SCALE<"}));
    assert!(text(browser, "total").starts_with("2 matches: 500."), "{}", text(browser, "total"));
    for (title, class) in [("<128>", "match"), ("reduce", "miss")] {
        assert_eq!(browser.eval(&format!("{}.classList.contains('{class}')", tile(title))), true);
    }
    browser.eval("document.querySelector('.found').click()");
    assert_eq!(browser.eval(HERE), "scale<128>");
    browser.call("Input.insertText", json!({"text": " reduce"}));
    assert_eq!(text(browser, "total"), "No matches.");
}

fn names_stay_text(browser: &mut Browser) {
    let hostile = Crafted::hostile();
    browser.open(&page(&hostile.file, &hostile), 375);
    let count = |browser: &mut Browser, name: &str| {
        let names = "[...document.querySelectorAll('.name, .title')]";
        browser.eval(&format!("{names}.filter((it) => it.textContent === {}).length", json!(name)))
    };
    for name in HOSTILE {
        assert!(count(browser, &spelled(name)).as_u64() >= Some(2), "{name:?}");
    }
    browser.point_at(&tile(HOSTILE[5]));
    assert!(text(browser, "tooltip").contains(HOSTILE[5]));
    browser.press("/");
    browser.call("Input.insertText", json!({"text": "<"}));
    assert!(text(browser, "matches").contains(HOSTILE[6]));
    let intruders = "[typeof pwned, document.images.length, document.scripts.length]";
    assert_eq!(browser.eval(intruders), json!(["undefined", 0, 2]));
    assert_eq!(browser.eval(OVERFLOWS), false);
}

/// It draws few elements, and yet its smallest kernels can be reached.
fn a_large_tree(browser: &mut Browser) {
    let kernels: Vec<_> = (0..9_000).map(|n| (format!("kernel_{n}"), 90_000 / (n + 1))).collect();
    let large = Crafted::new("large.cubin", &kernels);
    browser.open(&page(&large.file, &large), 900);
    let rest = "document.querySelector('.rest')";
    let mut zooms = 0;
    while browser.eval(&format!("{rest} !== null")) == true {
        assert!(browser.eval("document.querySelectorAll('.tile').length").as_u64() < Some(4_000));
        browser.eval(&format!("{rest}.click()"));
        zooms += 1;
        assert!(zooms < 30);
    }
    assert!(zooms > 0 && browser.eval(HERE).as_str().unwrap().ends_with(" smaller"));
    browser.call(
        "Emulation.setEmulatedMedia",
        json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]}),
    );
    assert_eq!(browser.eval("getComputedStyle(document.body).backgroundColor"), "rgb(15, 18, 23)");
}
