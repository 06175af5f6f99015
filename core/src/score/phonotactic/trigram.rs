//! A back-off trigram model over tokens, laid out for quick look-up. Values are natural logs.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2};

use crate::error::{Result, fail};
use crate::model::Tensors;

pub type Token = u16;

/// The last two tokens of a stream, older first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct History(pub Option<Token>, pub Option<Token>);

impl History {
    pub fn then(self, token: Token) -> Self {
        Self(self.1, Some(token))
    }
}

#[derive(Clone)]
pub struct Trigram {
    pub unigrams: Array1<f32>,
    /// Every pair, with any back-off to the unigram already applied.
    pub bigrams: Array2<f32>,
    /// Added to the bigram's value when a pair's next token has no trigram.
    pub backoffs: Array2<f32>,
    /// Where the trigrams of each pair start in `last_tokens` and `values`.
    starts: Vec<u32>,
    last_tokens: Array1<Token>,
    values: Array1<f32>,
}

impl Trigram {
    pub fn new(
        unigrams: Array1<f32>,
        bigrams: Array2<f32>,
        backoffs: Array2<f32>,
        trigrams: &BTreeMap<[Token; 3], f32>,
    ) -> Self {
        let size = unigrams.len();
        let mut starts = vec![0; size * size + 1];
        for &[first, second, _] in trigrams.keys() {
            starts[usize::from(first) * size + usize::from(second) + 1] += 1;
        }
        for pair in 1..starts.len() {
            starts[pair] += starts[pair - 1];
        }
        let last_tokens = trigrams.keys().map(|tokens| tokens[2]).collect();
        Self { unigrams, bigrams, backoffs, starts, last_tokens, values: trigrams.values().copied().collect() }
    }

    pub fn log_probability(&self, history: History, token: Token) -> f32 {
        let History(older, Some(old)) = history else { return self.unigrams[usize::from(token)] };
        let bigram = self.bigrams[(old.into(), token.into())];
        let Some(older) = older else { return bigram };
        let span = self.span(usize::from(older) * self.unigrams.len() + usize::from(old));
        match self.last_tokens.as_slice().expect("contiguous")[span.clone()].binary_search(&token) {
            Ok(offset) => self.values[span.start + offset],
            Err(_) => self.backoffs[(older.into(), old.into())] + bigram,
        }
    }

    fn span(&self, pair: usize) -> std::ops::Range<usize> {
        self.starts[pair] as usize..self.starts[pair + 1] as usize
    }

    /// The trigrams that have a value of their own, in order.
    pub fn listed(&self) -> impl Iterator<Item = ([Token; 3], f32)> {
        let size = self.unigrams.len();
        (0..size * size).flat_map(move |pair| {
            let (first, second) = ((pair / size) as Token, (pair % size) as Token);
            self.span(pair).map(move |at| ([first, second, self.last_tokens[at]], self.values[at]))
        })
    }

    pub fn to_tensors(&self) -> Tensors<'static> {
        Tensors::default()
            .with("unigrams", &self.unigrams)
            .with("bigrams", &self.bigrams)
            .with("backoffs", &self.backoffs)
            .with("trigram_starts", &ndarray::aview1(&self.starts))
            .with("trigram_tokens", &self.last_tokens)
            .with("trigram_values", &self.values)
    }

    pub fn from_tensors(tensors: &Tensors, size: usize) -> Result<Self> {
        let starts = tensors.get_shaped::<u32, _>("trigram_starts", size * size + 1)?.to_vec();
        if !starts.is_sorted() {
            fail!(Model, "trigram_starts is out of order");
        }
        let count = starts[size * size] as usize;
        Ok(Self {
            unigrams: tensors.get_shaped("unigrams", size)?,
            bigrams: tensors.get_shaped("bigrams", (size, size))?,
            backoffs: tensors.get_shaped("backoffs", (size, size))?,
            starts,
            last_tokens: tensors.get_shaped("trigram_tokens", count)?,
            values: tensors.get_shaped("trigram_values", count)?,
        })
    }
}
