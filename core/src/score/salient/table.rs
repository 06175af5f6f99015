//! The sequences, as a tree that is read backwards: each is one unit followed by its parent.

use std::collections::HashMap;

use ndarray::{Array1, Array2};

use crate::error::{Result, fail};
use crate::model::Tensors;
use crate::units::Unit;

/// The parent of a sequence of one unit.
pub const ROOT: u32 = u32::MAX;

pub struct Table {
    /// For each sequence: its parent, which comes before it, and its first unit.
    links: Vec<(u32, Unit)>,
    children: HashMap<(u32, Unit), u32>,
    /// By sequence and language: what a match adds to the score.
    pub weights: Array2<f32>,
    /// By sequence and language: the speakers who said it in training.
    pub speakers: Array2<u16>,
}

impl Table {
    pub fn new(links: Vec<(u32, Unit)>, weights: Array2<f32>, speakers: Array2<u16>) -> Self {
        Self { children: links.iter().copied().zip(0..).collect(), links, weights, speakers }
    }

    /// The sequences that `units` ends with, shortest first.
    pub fn endings(&self, units: &[Unit]) -> impl Iterator<Item = usize> {
        units.iter().rev().scan(ROOT, |sequence, &unit| {
            *sequence = *self.children.get(&(*sequence, unit))?;
            Some(*sequence as usize)
        })
    }

    /// One that does not count is there only as the ending of others.
    pub fn counts(&self, sequence: usize) -> bool {
        self.weights.row(sequence).iter().any(|&weight| weight != 0.0)
    }

    pub fn units(&self, sequence: usize) -> Vec<Unit> {
        let links =
            std::iter::successors(Some(self.links[sequence]), |&(parent, _)| self.links.get(parent as usize).copied());
        links.map(|(_, unit)| unit).collect()
    }

    pub fn to_tensors(&self) -> Tensors<'static> {
        Tensors::default()
            .with("parents", &Array1::from_iter(self.links.iter().map(|&(parent, _)| parent)))
            .with("units", &Array1::from_iter(self.links.iter().map(|&(_, unit)| u16::from(unit))))
            .with("weights", &self.weights)
            .with("speakers", &self.speakers)
    }

    pub fn from_tensors(tensors: &Tensors, unit_count: usize, languages: usize) -> Result<Self> {
        let parents: Array1<u32> = tensors.get("parents")?;
        let units: Array1<u16> = tensors.get_shaped("units", parents.len())?;
        if parents.iter().zip(0..).any(|(&parent, own)| parent != ROOT && parent >= own)
            || units.iter().any(|&unit| usize::from(unit) >= unit_count)
        {
            fail!(Model, "a sequence names a parent or a unit that there is not");
        }
        let shape = (parents.len(), languages);
        let links = parents.into_iter().zip(units.mapv(|unit| unit as Unit)).collect();
        Ok(Self::new(links, tensors.get_shaped("weights", shape)?, tensors.get_shaped("speakers", shape)?))
    }
}
