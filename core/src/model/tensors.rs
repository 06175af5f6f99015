//! A model's safetensors files, checked as they are read.

use std::borrow::Cow;
use std::collections::BTreeMap;

use bytemuck::Pod;
use ndarray::{Array, ArrayRef, Dimension, IntoDimension};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::error::{Error, Result, fail};

const _: () = assert!(cfg!(target_endian = "little"), "safetensors files are little-endian");

pub trait Element: Pod + Into<f64> {
    const DTYPE: Dtype;
}

impl Element for f32 {
    const DTYPE: Dtype = Dtype::F32;
}

impl Element for u32 {
    const DTYPE: Dtype = Dtype::U32;
}

impl Element for u16 {
    const DTYPE: Dtype = Dtype::U16;
}

impl Element for u8 {
    const DTYPE: Dtype = Dtype::U8;
}

/// The named arrays of one file.
#[derive(Default)]
pub struct Tensors<'a>(BTreeMap<String, Stored<'a>>);

/// A type, a shape and the bytes.
type Stored<'a> = (Dtype, Vec<usize>, Cow<'a, [u8]>);

impl<'a> Tensors<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let file = SafeTensors::deserialize(bytes).map_err(|error| Error::Model(error.to_string()))?;
        let stored = file
            .iter()
            .map(|(name, view)| (name.to_owned(), (view.dtype(), view.shape().to_vec(), view.data().into())));
        Ok(Self(stored.collect()))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let views = self.0.iter().map(|(name, (dtype, shape, bytes))| {
            (name, TensorView::new(*dtype, shape.clone(), bytes).expect("the shape came with the bytes"))
        });
        safetensors::serialize(views, None).expect("the views are valid")
    }

    pub fn with<T: Element, D: Dimension>(mut self, name: &str, array: &ArrayRef<T, D>) -> Self {
        let bytes = array.iter().flat_map(bytemuck::bytes_of).copied().collect::<Vec<_>>().into();
        self.0.insert(name.to_owned(), (T::DTYPE, array.shape().to_vec(), bytes));
        self
    }

    pub fn get<T: Element, D: Dimension>(&self, name: &str) -> Result<Array<T, D>> {
        let found = self.0.get(name).filter(|(dtype, ..)| *dtype == T::DTYPE).and_then(|(_, shape, bytes)| {
            Array::from_shape_vec(&shape[..], bytemuck::pod_collect_to_vec(bytes)).ok()?.into_dimensionality().ok()
        });
        match found {
            // A fold, unlike `all`, has no early exit to keep it from being vectorised.
            Some(array) if array.fold(true, |sane, &value: &T| sane & (value.into().abs() < 1e12)) => Ok(array),
            Some(_) => fail!(Model, "{name} holds a value that is NaN, infinite or absurdly large"),
            None => fail!(Model, "{name} is missing, or has the wrong type or rank"),
        }
    }

    pub fn get_shaped<T: Element, S: IntoDimension>(&self, name: &str, shape: S) -> Result<Array<T, S::Dim>> {
        let (array, shape) = (self.get::<T, S::Dim>(name)?, shape.into_dimension());
        if array.raw_dim() != shape {
            fail!(Model, "{name} has shape {:?}, not {shape:?}", array.shape());
        }
        Ok(array)
    }
}

/// The contents of a model's files, by file name.
#[derive(Default)]
pub struct Files(BTreeMap<String, Cow<'static, [u8]>>);

impl Files {
    pub fn verified(
        checksums: &BTreeMap<String, u32>,
        read: impl Fn(&str) -> Result<Cow<'static, [u8]>>,
    ) -> Result<Self> {
        let verify = |(name, &checksum): (&String, &u32)| match read(name)? {
            bytes if crc32fast::hash(&bytes) == checksum => Ok((name.clone(), bytes)),
            _ => fail!(Model, "{name} is damaged: its checksum is wrong; copy or train the model again"),
        };
        checksums.iter().map(verify).collect::<Result<_>>().map(Self)
    }

    pub fn checksums(&self) -> BTreeMap<String, u32> {
        self.iter().map(|(name, bytes)| (name.to_owned(), crc32fast::hash(bytes))).collect()
    }

    /// Of all the files together.
    pub fn checksum(&self) -> u32 {
        crc32fast::hash(bytemuck::cast_slice(&Vec::from_iter(self.checksums().into_values())))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0.iter().map(|(name, bytes)| (name.as_str(), &**bytes))
    }

    pub fn write(&mut self, stem: &str, tensors: &Tensors) {
        self.write_packed(stem, tensors.to_bytes().into());
    }

    pub fn write_packed(&mut self, stem: &str, bytes: Cow<'static, [u8]>) {
        self.0.insert(file_name(stem), bytes);
    }

    pub fn packed(&self, stem: &str) -> Option<Cow<'static, [u8]>> {
        self.0.get(&file_name(stem)).cloned()
    }

    pub fn has(&self, stem: &str) -> bool {
        self.0.contains_key(&file_name(stem))
    }

    /// Runs `parse` on a file's arrays, and names the file if anything is wrong.
    pub fn read<T>(&self, stem: &str, parse: impl FnOnce(&Tensors) -> Result<T>) -> Result<T> {
        let name = file_name(stem);
        let Some(bytes) = self.0.get(&name) else { fail!(Model, "model.toml is damaged: it does not list {name}") };
        Tensors::parse(bytes)
            .and_then(|tensors| parse(&tensors))
            .map_err(|cause| Error::Model(format!("{name} is damaged: {cause}")))
    }
}

fn file_name(stem: &str) -> String {
    format!("{stem}.safetensors")
}
