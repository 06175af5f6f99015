//! Keeps each training stream as units, so that sequences can be mined with any fold left out.

use std::sync::{Arc, Mutex};

use super::mine::{Transcript, mine};
use super::{Salient, Settings};
use crate::score::{Collector, Scorer, Trainer, Window};
use crate::train::{Groundwork, Role};
use crate::units::{Unit, UnitStream, Units};

pub struct SalientTrainer {
    settings: Settings,
    longest: usize,
    languages: usize,
    units: Arc<Units>,
    transcripts: Mutex<Vec<Transcript>>,
}

impl SalientTrainer {
    pub fn new(&Groundwork { settings, options, units, .. }: &Groundwork) -> Self {
        Self {
            settings: options.salient(),
            longest: options.salient_length(),
            languages: settings.languages.len(),
            units: units.expect("the salient scorer's settings ask for units").clone(),
            transcripts: Mutex::default(),
        }
    }

    fn build(&self, held_out_fold: Option<usize>) -> Arc<dyn Scorer> {
        let transcripts = self.transcripts.lock().expect("no collector panicked");
        let mut kept = Vec::from_iter(transcripts.iter().filter(|own| Some(own.role.fold) != held_out_fold));
        kept.sort_by_key(|own| (own.role.language, own.role.speaker));
        let table = mine(&kept, self.languages, self.settings.rule, self.longest);
        Arc::new(Salient { settings: self.settings, units: self.units.clone(), table })
    }
}

impl Trainer for SalientTrainer {
    fn collector(&self) -> Box<dyn Collector + '_> {
        let streams = UnitStream::all(&self.units).into_iter().map(|stream| (stream, Vec::new())).collect();
        Box::new(StreamUnits { trainer: self, streams })
    }

    fn build_without(&mut self, fold: usize) -> Arc<dyn Scorer> {
        self.build(Some(fold))
    }

    fn finish(self: Box<Self>) -> Arc<dyn Scorer> {
        self.build(None)
    }
}

struct StreamUnits<'a> {
    trainer: &'a SalientTrainer,
    streams: Vec<(UnitStream, Vec<Unit>)>,
}

impl Collector for StreamUnits<'_> {
    fn add(&mut self, window: &Window) {
        for (stream, units) in &mut self.streams {
            units.extend(stream.push(window.frames, window.is_last).into_iter().map(|segment| segment.unit));
        }
    }

    fn commit(self: Box<Self>, role: Role) {
        let transcripts = self.streams.into_iter().map(|(_, units)| Transcript { role, units });
        self.trainer.transcripts.lock().expect("no collector panicked").extend(transcripts);
    }
}
