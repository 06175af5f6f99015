//! `--plot`: the likeliest languages' probabilities over time, with a panel for each file and channel.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use dialtongue_core::{Error, Event, Language, Report};
use plotters::coord::Shift;
use plotters::prelude::*;

use super::live::{headline, name_of};
use crate::palette::COLOURS;
use crate::terminal::check_output;

const MOST_INPUTS: usize = 20;
const PANEL_PIXELS: (u32, u32) = (900, 280);
/// Lower probabilities are drawn as zero, and a language that never reaches this is left out.
const LEAST_PROBABILITY: f64 = 0.02;

/// A time in the audio, and the languages worth drawing then.
type Moment = (f64, BTreeMap<Language, f64>);

pub struct Plot {
    path: PathBuf,
    /// By channel, for the input that is being heard.
    open: BTreeMap<usize, Vec<Moment>>,
    panels: Vec<Panel>,
}

struct Panel {
    title: String,
    moments: Vec<Moment>,
    last: Report,
}

impl Plot {
    pub fn new(path: PathBuf, inputs: usize) -> Result<Self, Error> {
        check_output("--plot", &path, &["svg"])?;
        if inputs > MOST_INPUTS {
            return Err(Error::Options(format!("--plot draws up to {MOST_INPUTS} recordings, not {inputs}")));
        }
        Ok(Self { path, open: BTreeMap::new(), panels: Vec::new() })
    }

    pub fn add(&mut self, name: &str, event: &Event) {
        let (Event::Update(report) | Event::Final(report)) = event else { return };
        let is_final = matches!(event, Event::Final(_));
        let moments = self.open.entry(report.channel).or_default();
        // After a switch, the final probabilities are for the whole call and not for its end.
        if !is_final || moments.is_empty() || report.segments.len() <= 1 {
            let chances = report
                .scores
                .iter()
                .map(|score| (score.language.clone(), score.probability_now.unwrap_or(score.probability)));
            moments.push((report.audio_seconds, chances.filter(|(_, chance)| *chance >= LEAST_PROBABILITY).collect()));
        }
        if is_final {
            let title = console::strip_ansi_codes(&headline(&name_of(name, report, report.channel > 0), report, true))
                .into_owned();
            self.panels.push(Panel { title, moments: std::mem::take(moments), last: report.clone() });
        }
    }

    /// Forgets an input that failed part-way.
    pub fn abandon(&mut self) {
        self.open.clear();
    }

    pub fn write(&self) -> Result<()> {
        if self.panels.is_empty() {
            return Ok(());
        }
        let mut text = String::new();
        let size = (PANEL_PIXELS.0, PANEL_PIXELS.1 * self.panels.len() as u32);
        let page = SVGBackend::with_string(&mut text, size).into_drawing_area();
        page.fill(&WHITE)?;
        self.panels
            .iter()
            .zip(page.split_evenly((self.panels.len(), 1)))
            .try_for_each(|(panel, area)| panel.draw(&area))?;
        page.present()?;
        drop(page);
        std::fs::write(&self.path, text).with_context(|| format!("cannot write {}", self.path.display()))
    }
}

impl Panel {
    /// Those that were identified, then those with the most probability over all.
    fn languages(&self) -> Vec<&Language> {
        let mut totals: BTreeMap<&Language, f64> = BTreeMap::new();
        for (language, chance) in self.moments.iter().flat_map(|(_, chances)| chances) {
            *totals.entry(language).or_default() += chance;
        }
        self.last.segments.iter().for_each(|segment| *totals.entry(&segment.language).or_default() += 1e9);
        let mut languages = Vec::from_iter(totals.keys().copied());
        languages.sort_by(|a, b| totals[b].total_cmp(&totals[a]));
        languages.truncate(COLOURS.len());
        languages
    }

    fn draw(&self, area: &DrawingArea<SVGBackend, Shift>) -> Result<()> {
        let (left, legend) = area.split_horizontally(PANEL_PIXELS.0 - 90);
        let mut chart = ChartBuilder::on(&left)
            .caption(&self.title, ("sans-serif", 19))
            .margin(12)
            .x_label_area_size(38)
            .y_label_area_size(52)
            .build_cartesian_2d(0.0..self.last.audio_seconds.max(1.0), -0.02..1.02)?;
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0).bold_line_style(BLACK.mix(0.08)).y_labels(6).label_style(("sans-serif", 15));
        mesh.x_desc("seconds").y_desc("probability").draw()?;

        for (row, (language, colour)) in (0..).zip(self.languages().into_iter().zip(COLOURS)) {
            let spoken = self.last.segments.iter().filter(|segment| segment.language == *language);
            chart.draw_series(spoken.map(|segment| {
                Rectangle::new([(segment.start_seconds, 0.0), (segment.end_seconds, 1.0)], colour.mix(0.12).filled())
            }))?;
            let points =
                self.moments.iter().map(|(seconds, chances)| (*seconds, chances.get(language).copied().unwrap_or(0.0)));
            let dot_size = if self.moments.len() < 100 { 2 } else { 0 };
            chart.draw_series(LineSeries::new(points, colour.filled().stroke_width(2)).point_size(dot_size))?;
            legend.draw(&Rectangle::new([(0, 48 + 22 * row), (14, 60 + 22 * row)], colour.filled()))?;
            legend.draw(&Text::new(language.as_str(), (20, 48 + 22 * row), ("sans-serif", 17)))?;
        }
        Ok(())
    }
}
