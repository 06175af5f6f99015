//! Guesses which tag was meant by one that a model does not know.

use super::Language;

/// What people write for a language that is neither its tag, a code for it nor the start of its name.
const SLIPS: [(&str, &str); 15] = [
    ("cantonese", "yue"),
    ("cn", "zh"),
    ("cz", "cs"),
    ("dk", "da"),
    ("ee", "et"),
    ("farsi", "fa"),
    ("gr", "el"),
    ("greek", "el"),
    ("jp", "ja"),
    ("kr", "ko"),
    ("mandarin", "zh"),
    ("se", "sv"),
    ("ua", "uk"),
    ("us", "en"),
    ("vn", "vi"),
];
/// Of a misspelt name to the right one, by Jaro-Winkler.
const LEAST_LIKENESS: f64 = 0.88;

/// The likeliest tag, with its language's name.
pub fn suggest(text: &str, known: &[Language]) -> Option<String> {
    let word = primary(text).to_lowercase();
    let rate = |language: &'_ Language| {
        let (tag, iso) = (primary(language.as_str()), iso(language));
        let name = iso.map_or("", |iso| iso.to_name()).to_lowercase();
        if SLIPS.contains(&(&word, tag)) || iso.is_some_and(|iso| iso.to_639_3() == word) || name == word {
            3.0
        } else if word.len() > 1 && name.starts_with(&word) {
            2.0
        } else if let likeness @ LEAST_LIKENESS.. = strsim::jaro_winkler(&word, &name) {
            1.0 + likeness
        } else if strsim::osa_distance(&word, tag) == 1 {
            0.1 + strsim::jaro_winkler(&word, tag) / 2.0
        } else {
            0.0
        }
    };
    let rated = known.iter().rev().map(|language| (language, rate(language)));
    let (best, _) = rated.filter(|(_, rating)| *rating > 0.0).max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(iso(best).map_or(best.to_string(), |iso| format!("{best} ({})", iso.to_name())))
}

/// Whether `word` is the three-letter code or the English name of `language`.
pub fn is_other_name(word: &str, language: &Language) -> bool {
    let iso = iso(language).filter(|_| !language.as_str().contains('-'));
    iso.is_some_and(|iso| iso.to_639_3() == word || iso.to_name().eq_ignore_ascii_case(word))
}

fn primary(tag: &str) -> &str {
    tag.split(['-', '_']).next().unwrap_or(tag)
}

fn iso(language: &Language) -> Option<isolang::Language> {
    let tag = primary(language.as_str());
    isolang::Language::from_639_1(tag).or_else(|| isolang::Language::from_639_3(tag))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_codes_countries_and_slips_of_the_finger_are_understood() {
        let known = Vec::from_iter(crate::whisper::languages());
        for (written, meant) in [
            ("English", "en (English)"),
            ("eng", "en (English)"),
            ("enn", "en (English)"),
            ("sp", "es (Spanish)"),
            ("deu-DE", "de (German)"),
            ("ger", "de (German)"),
            ("jp", "ja (Japanese)"),
            ("portugese", "pt (Portuguese)"),
        ] {
            assert_eq!(suggest(written, &known).as_deref(), Some(meant), "{written}");
        }
        assert_eq!(suggest("qqqq", &known), None);
    }
}
