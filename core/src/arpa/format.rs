//! The ARPA back-off format: base-10 logs, over the words `t0`, `t1` and so on.

use std::collections::BTreeMap;
use std::f64::consts::LN_10;
use std::io::{self, Write};

use ndarray::{Array1, Array2};

use crate::error::{Error, Result, fail};
use crate::score::phonotactic::{Token, Trigram};

/// Toolkits expect these. A call has no sentences, so they are written as impossible and not read.
const MARKERS: [&str; 3] = ["<s>", "</s>", "<unk>"];

pub fn word(token: Token) -> String {
    format!("t{token}")
}

pub fn write(model: &Trigram, output: &mut impl Write) -> io::Result<()> {
    let log10 = |natural: f32| f64::from(natural) / LN_10;
    let size = model.unigrams.len();
    let (unigrams, bigrams, trigrams) = (size + MARKERS.len(), size * size, model.listed().count());
    writeln!(output, "\\data\\\nngram 1={unigrams}\nngram 2={bigrams}\nngram 3={trigrams}\n\n\\1-grams:")?;
    for marker in MARKERS {
        writeln!(output, "-99\t{marker}\t0")?;
    }
    for (token, &value) in model.unigrams.indexed_iter() {
        writeln!(output, "{:.8}\tt{token}\t0", log10(value))?;
    }
    writeln!(output, "\n\\2-grams:")?;
    for (pair @ (first, second), &value) in model.bigrams.indexed_iter() {
        writeln!(output, "{:.8}\tt{first} t{second}\t{:.8}", log10(value), log10(model.backoffs[pair]))?;
    }
    writeln!(output, "\n\\3-grams:")?;
    for ([first, second, third], value) in model.listed() {
        writeln!(output, "{:.8}\tt{first} t{second} t{third}", log10(value))?;
    }
    writeln!(output, "\n\\end\\")
}

/// Reads a model of order 1 to 3 over `size` tokens.
pub fn read(text: &str, size: usize) -> Result<Trigram> {
    let mut parser = Parser { size, ..Parser::default() };
    let lines = (1..).zip(text.lines().map(str::trim));
    let mut lines = lines.skip_while(|(_, line)| *line != "\\data\\");
    if lines.next().is_none() {
        fail!(Data, "there is no \\data\\ line");
    }
    for (number, line) in lines.filter(|(_, line)| !line.is_empty()) {
        if line == "\\end\\" {
            return parser.finish();
        }
        parser.read_line(line).map_err(|error| Error::Data(format!("line {number}: {error}")))?;
    }
    fail!(Data, "there is no \\end\\ line, so it is cut short")
}

#[derive(Default)]
struct Parser {
    size: usize,
    order: usize,
    unknown: Option<f32>,
    /// Each n-gram's value and back-off weight.
    entries: BTreeMap<Vec<Token>, (f32, f32)>,
}

impl Parser {
    fn read_line(&mut self, line: &str) -> Result<()> {
        if let Some(order) = line.strip_prefix('\\').and_then(|rest| rest.strip_suffix("-grams:")) {
            let Ok(order @ 1..=3) = order.parse() else {
                fail!(Data, "only orders 1 to 3 can be imported, not {order}")
            };
            self.order = order;
        } else if self.order > 0 {
            self.read_entry(&Vec::from_iter(line.split_whitespace()))?;
        }
        Ok(())
    }

    fn read_entry(&mut self, fields: &[&str]) -> Result<()> {
        if !(self.order + 1..=self.order + 2).contains(&fields.len()) {
            fail!(Data, "expected a number, {} words, and perhaps a back-off weight", self.order);
        }
        let words = &fields[1..=self.order];
        if words == ["<unk>"] {
            self.unknown = Some(natural_log(fields[0])?);
        }
        if words.iter().any(|word| MARKERS.contains(word)) {
            return Ok(());
        }
        let token = |word: &&str| match word.strip_prefix('t').and_then(|number| number.parse::<Token>().ok()) {
            Some(token) if usize::from(token) < self.size => Ok(token),
            _ => fail!(Data, "{word:?} is not one of this model's tokens, t0 to t{}", self.size - 1),
        };
        let backoff = fields.get(self.order + 1).map_or(Ok(0.0), |field| natural_log(field))?;
        self.entries.insert(words.iter().map(token).collect::<Result<_>>()?, (natural_log(fields[0])?, backoff));
        Ok(())
    }

    fn finish(self) -> Result<Trigram> {
        let entry =
            |tokens: &[usize]| self.entries.get(&Vec::from_iter(tokens.iter().map(|&token| token as Token))).copied();
        let unigram = |token: usize| match entry(&[token]).or(self.unknown.map(|value| (value, 0.0))) {
            Some(found) => Ok(found),
            None => fail!(Data, "it has neither t{token} nor <unk>"),
        };
        let unigrams: Vec<(f32, f32)> = (0..self.size).map(unigram).collect::<Result<_>>()?;
        let pairs = Array2::from_shape_fn((self.size, self.size), |(first, second)| {
            entry(&[first, second]).unwrap_or((unigrams[first].1 + unigrams[second].0, 0.0))
        });
        let trigrams =
            self.entries.iter().filter_map(|(tokens, &(value, _))| Some((tokens[..].try_into().ok()?, value)));
        let unigrams = Array1::from_iter(unigrams.iter().map(|unigram| unigram.0));
        Ok(Trigram::new(unigrams, pairs.mapv(|pair| pair.0), pairs.mapv(|pair| pair.1), &trigrams.collect()))
    }
}

fn natural_log(log10: &str) -> Result<f32> {
    match log10.parse::<f64>() {
        Ok(value) if value.abs() <= 1_000.0 => Ok((value * LN_10) as f32),
        _ => fail!(Data, "{log10:?} is not a base-10 logarithm"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::score::phonotactic::History;

    const SMALL: &str = "made by hand\n\\data\\\nngram 1=4\n\n\\1-grams:\n-99 <s> -1\n-3 <unk>\n-0.5 t0 -0.25\n-1 t1\n\n\
        \\2-grams:\n-0.1 <s> t0\n-0.2 t0 t1 -0.4\n-0.3 t1 t0\n\n\\3-grams:\n-0.05 t0 t1 t1\n\n\\end\\\n";

    #[test]
    fn backing_off_follows_the_format_and_survives_a_round_trip() {
        let model = read(SMALL, 3).unwrap();
        let mut written = Vec::new();
        write(&model, &mut written).unwrap();
        for model in [&model, &read(str::from_utf8(&written).unwrap(), 3).unwrap()] {
            for (history, token, log10) in [
                (History(None, None), 2, -3.0),
                (History(None, Some(0)), 1, -0.2),
                (History(None, Some(0)), 0, -0.25 - 0.5),
                (History(Some(0), Some(1)), 1, -0.05),
                (History(Some(0), Some(1)), 0, -0.4 - 0.3),
                (History(Some(0), Some(1)), 2, -0.4 - 3.0),
            ] {
                assert!((f64::from(model.log_probability(history, token)) - log10 * LN_10).abs() < 1e-5, "{history:?}");
            }
        }
    }

    #[test]
    fn faults_are_named() {
        for (from, to, cause) in [
            ("\\end\\", "", "cut short"),
            ("-1 t1", "-1 t7", "line 9: \"t7\" is not one of"),
            ("-1 t1", "NaN t1", "not a base-10"),
            ("\\3-grams", "\\4-grams", "only orders 1 to 3"),
            ("-3 <unk>", "", "neither t2 nor <unk>"),
        ] {
            let message = read(&SMALL.replace(from, to), 3).err().unwrap().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
