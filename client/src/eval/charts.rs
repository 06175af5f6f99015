//! The report's charts, as SVG.

use anyhow::Result;
use dialtongue_core::eval::Metrics;
use plotters::prelude::*;

use crate::palette::COLOURS;

const PIXELS: (u32, u32) = (400, 360);
/// Positions along an axis are whole numbers up to this.
const STEPS: f64 = 1_000.0;

/// `scale` spaces the values, and the first and last ticks are the axis's ends.
struct Axis<'a> {
    title: &'a str,
    ticks: Vec<f64>,
    scale: fn(f64) -> f64,
    label: fn(f64) -> String,
}

type Series = (String, Vec<[f64; 2]>);

impl<'a> Axis<'a> {
    fn of_rates(title: &'a str, ticks: &[f64], scale: fn(f64) -> f64) -> Self {
        Self { title, ticks: ticks.to_vec(), scale, label: |rate| format!("{}%", (1_000.0 * rate).round() / 10.0) }
    }

    fn of_shares(title: &'a str) -> Self {
        Self::of_rates(title, &[0.0, 0.2, 0.4, 0.6, 0.8, 1.0], |share| share)
    }

    fn position(&self, value: f64) -> i32 {
        let (lowest, highest) = (self.ticks[0], self.ticks[self.ticks.len() - 1]);
        let [lowest, highest, value] = [lowest, highest, value.clamp(lowest, highest)].map(self.scale);
        (if highest > lowest { (value - lowest) / (highest - lowest) } else { 0.5 } * STEPS).round() as i32
    }

    fn positions(&self) -> Vec<i32> {
        self.ticks.iter().map(|&tick| self.position(tick)).collect()
    }

    fn label_at(&self, position: i32) -> String {
        self.ticks
            .iter()
            .find(|&&tick| self.position(tick) == position)
            .map_or(String::new(), |&tick| (self.label)(tick))
    }
}

/// Both rates are spaced as normal deviates (by Tukey's approximation), so that a usual detector is a straight line.
pub fn detection(results: &[&Metrics]) -> Result<String> {
    let deviate = |rate: f64| rate.powf(0.14) - (1.0 - rate).powf(0.14);
    let axis = |title| Axis::of_rates(title, &[0.001, 0.01, 0.05, 0.2, 0.5, 0.8], deviate);
    let curves = by_length(results, |metrics| metrics.details.trade_offs.clone());
    draw(&axis("false alarms"), &axis("misses"), &curves, true, 0)
}

pub fn reliability(results: &[&Metrics]) -> Result<String> {
    let points =
        |metrics: &Metrics| metrics.details.reliability.iter().map(|bin| [bin.probability, bin.accuracy]).collect();
    draw(&Axis::of_shares("top probability"), &Axis::of_shares("right"), &by_length(results, points), true, 3)
}

/// `results` are in order of length.
pub fn accuracy(results: &[&Metrics]) -> Result<String> {
    let ticks = results.iter().map(|metrics| metrics.seconds).collect();
    let seconds = Axis { title: "seconds of audio", ticks, scale: f64::ln, label: |seconds| seconds.to_string() };
    let series = |name: &str, of: fn(&Metrics) -> Option<f64>| {
        (name.to_owned(), results.iter().filter_map(|metrics| Some([metrics.seconds, of(metrics)?])).collect())
    };
    let lines = [series("accuracy", |metrics| metrics.accuracy), series("identified", |metrics| metrics.identified)];
    draw(&seconds, &Axis::of_shares("of the trials"), &lines, false, 4)
}

fn by_length(results: &[&Metrics], points: impl Fn(&Metrics) -> Vec<[f64; 2]>) -> Vec<Series> {
    results.iter().map(|metrics| (format!("{} s", metrics.seconds), points(metrics))).collect()
}

fn draw(across: &Axis, up: &Axis, series: &[Series], has_diagonal: bool, dot_size: u32) -> Result<String> {
    let mut text = String::new();
    let page = SVGBackend::with_string(&mut text, PIXELS).into_drawing_area();
    let range = |axis: &Axis| (-20..STEPS as i32 + 20).with_key_points(axis.positions());
    let mut chart = ChartBuilder::on(&page)
        .margin(14)
        .margin_top(30)
        .x_label_area_size(42)
        .y_label_area_size(58)
        .build_cartesian_2d(range(across), range(up))?;
    let (label_across, label_up) = (|at: &i32| across.label_at(*at), |at: &i32| up.label_at(*at));
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).bold_line_style(BLACK.mix(0.08)).label_style(("sans-serif", 16));
    mesh.x_label_formatter(&label_across).y_label_formatter(&label_up).x_desc(across.title).y_desc(up.title).draw()?;
    if has_diagonal {
        chart.draw_series(LineSeries::new([(0, 0), (STEPS as i32, STEPS as i32)], BLACK.mix(0.3)))?;
    }
    let spacing = 100.min(320 / series.len().max(1) as i32);
    for (left, ((name, points), colour)) in
        (72..).step_by(spacing.max(1) as usize).zip(series.iter().zip(COLOURS.iter().cycle()))
    {
        let mut points = Vec::from_iter(points.iter().map(|&[x, y]| (across.position(x), up.position(y))));
        points.dedup();
        match dot_size {
            0 => chart.draw_series([PathElement::new(points, colour.stroke_width(2))])?,
            _ => chart.draw_series(LineSeries::new(points, colour.filled().stroke_width(2)).point_size(dot_size))?,
        };
        page.draw(&Rectangle::new([(left, 8), (left + 11, 19)], colour.filled()))?;
        page.draw(&Text::new(name.as_str(), (left + 15, 8), ("sans-serif", 16)))?;
    }
    page.present()?;
    drop((chart, page));
    Ok(text)
}
