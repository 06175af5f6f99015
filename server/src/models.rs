//! The models that this server offers, by name.

use std::path::Path;
use std::sync::Arc;

use dialtongue_core::{Error, Model, Result};

pub struct Models {
    /// The first is the default.
    named: Vec<(String, Arc<Model>)>,
}

impl Models {
    /// A folder is offered under its last component, so that clients never learn or give a path.
    pub fn load(name_or_folder: &Path) -> Result<Self> {
        let name = name_or_folder.file_name().map_or("default".into(), |name| name.to_string_lossy());
        Ok(Self { named: vec![(name.into_owned(), dialtongue_hub::load(name_or_folder)?)] })
    }

    pub fn default_name(&self) -> &str {
        &self.named[0].0
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Arc<Model>)> {
        self.named.iter().map(|(name, model)| (name.as_str(), model))
    }

    /// An empty name asks for the default.
    pub fn get(&self, wanted: &str) -> Result<Arc<Model>> {
        let found = self.iter().find(|(name, _)| wanted.is_empty() || *name == wanted);
        found.map(|(_, model)| model.clone()).ok_or_else(|| {
            let names = Vec::from_iter(self.iter().map(|(name, _)| name)).join(", ");
            Error::Options(format!("this server has no model {wanted:?}; it has {names}"))
        })
    }
}
