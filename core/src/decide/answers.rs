//! What the caller knows: the candidates, which of them count as one, and how likely each is.

use std::str::FromStr;

use crate::error::{Error, Result, fail};
use crate::{Language, SessionOptions};

/// Languages that count as one answer, which is named after the first. It is written `hi+ur`.
#[derive(Clone, Debug, PartialEq)]
pub struct Group(pub Vec<Language>);

/// How likely a candidate is before the call. It is written `en=0.7`.
#[derive(Clone, Debug, PartialEq)]
pub struct Prior {
    /// The candidate.
    pub language: Language,
    /// A share of 1. If every candidate has one, only their ratios matter.
    pub weight: f64,
}

/// A candidate, or a group of them.
pub struct Answer {
    /// Each language's position in the model and its log-prior. The first names the answer.
    pub members: Vec<(usize, f64)>,
}

pub fn answers(options: &SessionOptions, known: &[Language]) -> Result<Vec<Answer>> {
    let mut candidates = Language::select(&options.languages, known, "the model")?;
    let mut sets: Vec<Vec<usize>> = Vec::new();
    for Group(tags) in &options.groups {
        if tags.len() < 2 {
            fail!(Options, "a group needs two or more languages, as in hi+ur");
        }
        let mut members = Vec::new();
        for tag in tags {
            for member in Language::select(std::slice::from_ref(tag), known, "the model")? {
                if sets.iter().flatten().any(|&other| other == member) {
                    fail!(Options, "{} is in two groups; join them into one", known[member]);
                }
                members.extend((!members.contains(&member)).then_some(member));
            }
        }
        sets.push(members);
    }
    sets.retain(|members| members.iter().any(|member| candidates.contains(member)));
    candidates.retain(|candidate| !sets.iter().flatten().any(|member| member == candidate));
    sets.extend(candidates.into_iter().map(|candidate| vec![candidate]));
    sets.sort();
    if let [only] = &sets[..] {
        let only = Vec::from_iter(only.iter().map(|&member| known[member].as_str())).join("+");
        fail!(Options, "{only} is the only candidate, so it would win whatever is said; name two or more, as in en,es");
    }
    let priors = priors(&options.priors, &sets.concat(), known)?;
    let dialects = dialects(&sets.concat(), known);
    let with_prior = |&member: &usize| {
        let own = dialects.iter().filter(move |(_, parent)| *parent == member).map(|&(dialect, _)| dialect);
        let prior = priors[member] / (1 + own.clone().count()) as f64;
        std::iter::once(member).chain(own).map(move |language| (language, prior.ln()))
    };
    Ok(sets.iter().map(|members| Answer { members: members.iter().flat_map(with_prior).collect() }).collect())
}

/// Each language that is no candidate but narrows one, with that one: `de-CH` answers to `de`.
fn dialects(candidates: &[usize], known: &[Language]) -> Vec<(usize, usize)> {
    let parent = |dialect: usize| {
        let broader = candidates.iter().copied().filter(|&candidate| known[dialect].narrows(&known[candidate]));
        Some((dialect, broader.max_by_key(|&candidate| known[candidate].as_str().len())?))
    };
    (0..known.len()).filter(|language| !candidates.contains(language)).filter_map(parent).collect()
}

/// One for each known language. The candidates that have none share what is left of 1.
fn priors(stated: &[Prior], candidates: &[usize], known: &[Language]) -> Result<Vec<f64>> {
    let mut priors = vec![0.0; known.len()];
    for Prior { language, weight } in stated {
        if !(1e-9..=1e9).contains(weight) {
            fail!(
                Options,
                "the prior of {language} must be above zero, not {weight}; to rule it out, leave it out of the candidates"
            );
        }
        let mut meant = Language::select(std::slice::from_ref(language), known, "the model")?;
        meant.retain(|language| candidates.contains(language));
        if meant.is_empty() {
            fail!(Options, "{language} has a prior but is not a candidate");
        }
        for &language in &meant {
            if std::mem::replace(&mut priors[language], weight / meant.len() as f64) > 0.0 {
                fail!(Options, "{} has two priors", known[language]);
            }
        }
    }
    let unstated: Vec<usize> = candidates.iter().copied().filter(|&language| priors[language] == 0.0).collect();
    let total: f64 = priors.iter().sum();
    if let Some(&first) = unstated.first().filter(|_| total > 1.0 - 1e-9) {
        fail!(
            Options,
            "the priors add up to {total:.2}, which leaves nothing for {}; give shares of 1, or one for every candidate",
            known[first]
        );
    }
    unstated.iter().for_each(|&language| priors[language] = (1.0 - total) / unstated.len() as f64);
    let total: f64 = priors.iter().sum();
    Ok(priors.iter().map(|prior| prior / total).collect())
}

impl FromStr for Group {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.split('+').map(str::parse).collect::<Result<_>>().map(Self)
    }
}

impl FromStr for Prior {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once('=').map(|(tag, weight)| (tag, weight.trim().parse())) {
            Some((tag, Ok(weight))) => Ok(Self { language: tag.parse()?, weight }),
            _ => fail!(Options, "{text:?} is not a prior; write one like en=0.7"),
        }
    }
}
