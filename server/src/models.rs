//! The models that this server offers, by name.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use dialtongue_core::{Mode, Model};

use crate::failure::{Kind, Result};
use crate::pipeline::Cost;
use crate::settings::Settings;

pub struct Served {
    pub name: String,
    pub model: Arc<Model>,
    pub first_decision: Arc<Cost>,
}

/// The first is the default.
pub struct Models(pub Vec<Served>);

/// A folder is offered under its last component, so that clients never learn or give a path.
fn name_of(name_or_folder: &Path) -> String {
    name_or_folder.file_name().map_or("default".into(), |name| name.to_string_lossy().into_owned())
}

fn chosen(settings: &Settings) -> Vec<&Path> {
    let others = settings.models.iter().filter(|other| **other != settings.model);
    [&settings.model].into_iter().chain(others).map(AsRef::as_ref).collect()
}

impl Models {
    /// Reads only the manifests, so nothing is downloaded.
    pub fn check(settings: &Settings) -> anyhow::Result<()> {
        let paths = chosen(settings);
        let names = Vec::from_iter(paths.iter().map(|path| name_of(path)));
        let for_gateways = settings.defaults.text("model").unwrap_or(&names[0]);
        ensure!(names.iter().any(|name| name == for_gateways), "defaults: {for_gateways:?} is not in model or models");
        let mut unknown_routes = Vec::from_iter(settings.routes_by_language().map(|(language, _)| language));
        unknown_routes.retain(|route| !route.as_str().eq_ignore_ascii_case(&settings.fallback));
        for (index, (path, name)) in paths.iter().zip(&names).enumerate() {
            ensure!(!names[..index].contains(name), "two models are named {name:?}; rename a folder");
            let languages = Model::languages_of(path)?;
            unknown_routes.retain(|route| route.nearest_in(&languages).is_empty());
            if name == for_gateways {
                settings.defaults.call_options(Mode::Route)?.check(&languages).context("defaults")?;
            }
        }
        if let Some(route) = unknown_routes.first() {
            bail!(
                "routes: no model here knows a language {route}; give a tag such as es, and other settings above [routes]"
            );
        }
        Ok(())
    }

    pub fn load(settings: &Settings) -> anyhow::Result<Self> {
        Self::check(settings)?;
        let serve = |path: &Path| {
            let model = dialtongue_hub::load(path)?;
            model.warm_up();
            Ok(Served { name: name_of(path), model, first_decision: Arc::default() })
        };
        chosen(settings).into_iter().map(serve).collect::<anyhow::Result<_>>().map(Self)
    }

    /// An empty name asks for the default.
    pub fn get(&self, wanted: &str) -> Result<&Served> {
        self.0.iter().find(|served| wanted.is_empty() || served.name == wanted).ok_or_else(|| {
            let names = Vec::from_iter(self.0.iter().map(|served| served.name.as_str())).join(", ");
            Kind::Invalid.because(format!("this server has no model {wanted:?}; it has {names}"))
        })
    }
}
