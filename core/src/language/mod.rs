//! BCP 47 language tags, and the search for the nearest ones that a model knows.

mod suggest;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::suggest::{is_other_name, suggest};
use crate::error::{Error, Result, fail};

/// RFC 5646 asks for room for at least 35 characters.
const LONGEST_TAG: usize = 64;

/// Retired and near-equivalent tags, each beside the tag that it is matched as.
const ALIASES: [(&str, &str); 11] = [
    ("cmn", "zh"),
    ("fil", "tl"),
    ("in", "id"),
    ("iw", "he"),
    ("ji", "yi"),
    ("jw", "jv"),
    ("mo", "ro"),
    ("nb", "no"),
    ("pes", "fa"),
    ("zh-cmn", "zh"),
    ("zh-yue", "yue"),
];

/// A BCP 47 tag in its conventional spelling, such as `en` or `pt-BR`. It is safe in a file name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Language(Arc<str>);

impl Language {
    /// The tag as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Positions in `known` of the tags nearest to this one: itself, else the longest tag that it
    /// narrows (`en` for `en-US`), else every variety of its language (`pt-BR`, `pt-PT` for `pt`).
    pub fn nearest_in(&self, known: &[Language]) -> Vec<usize> {
        if let Some(exact) = known.iter().position(|language| language == self) {
            return vec![exact];
        }
        let known: Vec<String> = known.iter().map(Language::unaliased).collect();
        let matching = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..known.len()).filter(|&index| test(&known[index])).collect()
        };
        let wanted = self.unaliased();
        let mut stem = wanted.as_str();
        loop {
            let mut found = matching(&|tag| tag == stem);
            if found.is_empty() {
                found = matching(&|tag| subtags_after(tag, stem).is_some());
            }
            match stem.rsplit_once('-') {
                Some((shorter, _)) if found.is_empty() => stem = shorter,
                _ => return found,
            }
        }
    }

    /// The tag in `known` that is an alias of this one, such as `no` for `nb` or `es` for `spa`; else this one.
    pub(crate) fn spelled_as_in(&self, known: &[Self]) -> Self {
        let alias =
            || known.iter().find(|other| other.unaliased() == self.unaliased() || is_other_name(&self.0, other));
        if known.contains(self) { self } else { alias().unwrap_or(self) }.clone()
    }

    /// Whether this is `other` with more subtags.
    pub(crate) fn narrows(&self, other: &Self) -> bool {
        subtags_after(&self.unaliased(), &other.unaliased()).is_some()
    }

    /// Ascending positions in `known` of the `wanted` languages, or of all when none is wanted.
    pub(crate) fn select(wanted: &[Language], known: &[Language], owner: &str) -> Result<Vec<usize>> {
        if wanted.is_empty() {
            return Ok((0..known.len()).collect());
        }
        let mut chosen = Vec::new();
        for language in wanted {
            let nearest = language.nearest_in(known);
            if nearest.is_empty() {
                let Some(meant) = suggest(language.as_str(), known) else {
                    fail!(Options, "{owner} has no language {language}; it has {}", Self::join(known));
                };
                fail!(
                    Options,
                    "{owner} has no language {language}; did you mean {meant}? It has {}",
                    Self::join(known)
                );
            }
            chosen.extend(nearest);
        }
        chosen.sort_unstable();
        chosen.dedup();
        Ok(chosen)
    }

    /// The tags as a list for people to read.
    pub fn join(languages: &[Language]) -> String {
        languages.iter().map(Language::as_str).collect::<Vec<_>>().join(", ")
    }

    fn unaliased(&self) -> String {
        ALIASES
            .iter()
            .find_map(|(alias, tag)| Some(format!("{tag}{}", subtags_after(&self.0, alias)?)))
            .unwrap_or_else(|| self.to_string())
    }
}

fn subtags_after<'a>(tag: &'a str, stem: &str) -> Option<&'a str> {
    tag.strip_prefix(stem).filter(|rest| rest.is_empty() || rest.starts_with('-'))
}

impl FromStr for Language {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if text.len() > LONGEST_TAG {
            fail!(Options, "a language tag has at most {LONGEST_TAG} characters");
        }
        let mut subtags = Vec::new();
        let mut in_extension = false;
        for (position, subtag) in text.split(['-', '_']).enumerate() {
            let allowed = if position == 0 { u8::is_ascii_alphabetic } else { u8::is_ascii_alphanumeric };
            if !(1..=8).contains(&subtag.len()) || !subtag.as_bytes().iter().all(allowed) {
                let advice = match suggest(text, &Vec::from_iter(crate::whisper::languages())) {
                    _ if text.contains('+') => "languages that count as one go in the groups option".into(),
                    Some(meant) => format!("did you mean {meant}?"),
                    None => "write one like en, yue or pt-BR".into(),
                };
                fail!(Options, "{text:?} is not a language tag; {advice}");
            }
            let mut subtag = subtag.to_ascii_lowercase();
            match subtag.len() {
                1 => in_extension = true,
                _ if position == 0 || in_extension => {}
                2 => subtag.make_ascii_uppercase(),
                4 => subtag[..1].make_ascii_uppercase(),
                _ => {}
            }
            subtags.push(subtag);
        }
        Ok(Self(subtags.join("-").into()))
    }
}

impl TryFrom<String> for Language {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Language> for String {
    fn from(language: Language) -> Self {
        language.to_string()
    }
}

impl fmt::Display for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tag(text: &str) -> Language {
        text.parse().unwrap()
    }

    #[test]
    fn tags_take_their_conventional_spelling() {
        assert_eq!(tag(" EN_us ").as_str(), "en-US");
        assert_eq!(tag("ZH-hant-tw").as_str(), "zh-Hant-TW");
        assert_eq!(tag("ar-X-GULF").as_str(), "ar-x-gulf");
    }

    #[test]
    fn text_that_could_be_a_path_is_not_a_tag() {
        for text in ["", "..", "en/../x", "en-", "é", "12", "en us"] {
            assert!(text.parse::<Language>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_request_finds_the_nearest_known_tags() {
        let known = ["en", "en-IN", "pt-BR", "pt-PT", "no", "fil", "zh", "yue"].map(tag);
        for (wanted, nearest) in [
            ("en", "en"),
            ("en_us", "en"),
            ("en-in", "en-IN"),
            ("pt-br", "pt-BR"),
            ("pt", "pt-BR, pt-PT"),
            ("pt-AO", "pt-BR, pt-PT"),
            ("nb-NO", "no"),
            ("tl", "fil"),
            ("cmn-Hans-CN", "zh"),
            ("zh-yue", "yue"),
            ("fi", ""),
        ] {
            let found: Vec<_> = tag(wanted).nearest_in(&known).iter().map(|&index| known[index].clone()).collect();
            assert_eq!(Language::join(&found), nearest, "{wanted}");
        }
    }
}
