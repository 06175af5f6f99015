//! The two binaries, as users meet them. One test program keeps linking quick.

mod arpa;
mod decisions;
mod formats;
mod gate;
mod grpc;
mod identify;
mod lifecycle;
mod manifests;
mod modes;
mod networks;
mod outside_clients;
mod real_speech;
mod report;
mod salient;
mod speakers;
mod teaching;
mod training;
mod units;
mod weights;
