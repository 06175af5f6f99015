//! Runs the engine in this process.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use dialtongue_core::{Call, CallOptions, Event, Model, Step};

use super::Engine;
use crate::inputs::Input;

pub struct Local {
    model: Arc<Model>,
    options: CallOptions,
}

impl Local {
    pub fn load(model: &Path, options: CallOptions) -> Result<Self> {
        options.check(&Model::languages_of(model)?)?;
        Ok(Self { model: dialtongue_hub::load(model)?, options })
    }
}

impl Engine for Local {
    fn identify(&self, input: &Input, emit: &dyn Fn(Event)) -> Result<()> {
        let decoder = input.decoder(self.options.channels)?;
        let mut call = Call::new(self.model.clone(), decoder, &self.options)?;
        while let Step::Ready(event) = call.next_event()? {
            if event != Event::Progress {
                emit(event);
            }
        }
        Ok(())
    }

    fn threads(&self) -> usize {
        0
    }
}
