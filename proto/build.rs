//! Generates the messages and services. protox parses the sources, so no `protoc` is needed.

use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=dialtongue");
    let mut compiler = protox::Compiler::new(["."])?;
    compiler
        .include_source_info(true)
        .include_imports(true)
        .open_files(["dialtongue/v1/language_id.proto", "dialtongue/v1/speaker.proto"])?;
    let descriptors = PathBuf::from(std::env::var("OUT_DIR")?).join("descriptors.bin");
    std::fs::write(descriptors, compiler.encode_file_descriptor_set())?;
    let generator = tonic_prost_build::configure().bytes(".").codec_path("crate::codec::LeanCodec");
    generator.compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
