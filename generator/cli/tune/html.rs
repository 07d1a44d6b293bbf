//! Renders the report as one self-contained page: a plot of speed against bytes, and every time.

use askama::Template;
use kernsmith_gpu::tune::report::{Candidate, KernelSet, Problem, Report};

use crate::output::{counted, grouped};

const STYLE: &str = concat!(
    include_str!("../../../templates/report/page.css"),
    include_str!("../../../templates/report/tuning.css"),
);
/// These are the plot's edges, in the SVG's units.
const LEFT: f64 = 56.0;
const RIGHT: f64 = 980.0;
const TOP: f64 = 16.0;
const BOTTOM: f64 = 330.0;
/// At most this many points of the frontier get a dot. Its line still shows them all.
const MOST_DOTS: usize = 200;

#[derive(Template)]
#[template(path = "report/tuning.html")]
struct Page<'a> {
    report: &'a Report,
    /// Each tick of the two axes has its position and its label.
    across: Vec<(f64, String)>,
    up: Vec<(f64, String)>,
    steps: String,
    dots: Vec<Dot>,
}

struct Dot {
    class: &'static str,
    x: f64,
    y: f64,
    title: String,
}

/// An axis from `least` to at least `most`, in about six round steps.
struct PlotAxis {
    ticks: Vec<f64>,
    ends: [f64; 2],
}

impl PlotAxis {
    fn new(least: f64, most: f64, ends: [f64; 2]) -> PlotAxis {
        let rough = (most - least) / 6.0;
        let decade = 10_f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|it| it * decade)
            .into_iter()
            .find(|it| *it >= rough)
            .unwrap_or(10.0 * decade);
        let steps = (least / step).floor() as i64..=(most / step).ceil() as i64;
        PlotAxis { ticks: steps.map(|it| it as f64 * step).collect(), ends }
    }

    fn place(&self, value: f64) -> f64 {
        let (first, last) = (self.ticks[0], self.ticks[self.ticks.len() - 1]);
        let place = self.ends[0] + (value - first) / (last - first) * (self.ends[1] - self.ends[0]);
        (place * 10.0).round() / 10.0
    }

    fn labelled(&self, label: impl Fn(f64) -> String) -> Vec<(f64, String)> {
        self.ticks.iter().map(|&tick| (self.place(tick), label(tick))).collect()
    }
}

pub fn render(report: &Report) -> anyhow::Result<String> {
    let Report { frontier, singles, chosen, .. } = report;
    let sets = || frontier.iter().chain(singles.iter().map(|(_, set)| set)).chain([chosen]);
    let across =
        PlotAxis::new(0.0, sets().map(|set| set.bytes as f64).fold(10.0, f64::max), [LEFT, RIGHT]);
    // A few very slow kernels would flatten the rest.
    let floor = sets()
        .map(|set| 100.0 * set.speed)
        .fold(94.0, f64::min)
        .max(50.0_f64.min(100.0 * frontier[0].speed));
    let up = PlotAxis::new(floor.min(100.0 * chosen.speed), 100.0, [BOTTOM, TOP]);
    let at = |set: &KernelSet| (across.place(set.bytes as f64), up.place(100.0 * set.speed));
    let dot = |class, name: String, set: &KernelSet| {
        let ((x, y), speed, worst) = (at(set), 100.0 * set.speed, 100.0 * set.worst_speed);
        Dot {
            class,
            x,
            y,
            title: format!(
                "{name}: {} bytes, {speed:.1}%, at worst {worst:.1}%",
                grouped(set.bytes)
            ),
        }
    };

    let mut dots: Vec<Dot> =
        singles.iter().map(|(name, set)| dot("single", name.clone(), set)).collect();
    dots.retain(|dot| dot.y <= BOTTOM);
    let shown = frontier.iter().step_by(frontier.len().div_ceil(MOST_DOTS));
    dots.extend(shown.map(|set| dot("fastest", counted(set.kernels, "kernel"), set)));
    dots.push(dot("chosen", format!("The chosen {}", counted(chosen.kernels, "kernel")), chosen));
    let corners = frontier.iter().map(at).enumerate();
    let steps: String = corners
        .map(|(index, (x, y))| if index == 0 { format!("M{x} {y}") } else { format!("H{x}V{y}") })
        .collect();
    let page = Page {
        report,
        across: across.labelled(|bytes| grouped(bytes as u64)),
        up: up.labelled(|percent| format!("{percent:.0}%")),
        steps: format!("{steps}H{RIGHT}"),
        dots,
    };
    Ok(page.render()?)
}

/// Returns the CSS class, text and tooltip of the cell for a candidate's time on a problem.
fn cell(problem: &Problem, candidate: &Candidate) -> (String, String, String) {
    let Some(seconds) = problem.candidate_seconds.get(&candidate.choice) else {
        return Default::default();
    };
    let speed = problem.best_seconds / seconds;
    let shade = [0.97, 0.9, 0.75].iter().filter(|&&least| speed < least).count();
    let mark = if problem.choice == candidate.choice { " taken" } else { "" };
    (
        format!("shade{shade}{mark}"),
        format!("{:.0}", 100.0 * speed),
        format!("{}: {:.1} µs", candidate.choice, seconds * 1e6),
    )
}
