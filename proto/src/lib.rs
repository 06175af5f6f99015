//! Dialtongue's gRPC interface, and the conversions between its messages and the engine's types.

mod codec;
mod config;
mod result;
mod speaker;

pub mod v1 {
    tonic::include_proto!("dialtongue.v1");
}

/// The schema, for gRPC reflection.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");

fn parse_all(tags: &[String]) -> dialtongue_core::Result<Vec<dialtongue_core::Language>> {
    tags.iter().map(|tag| tag.parse()).collect()
}
