//! Dialtongue's gRPC interface, and the conversions between its messages and the engine's types.

mod config;
mod result;

pub mod v1 {
    tonic::include_proto!("dialtongue.v1");
}

/// The schema, for gRPC reflection.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
