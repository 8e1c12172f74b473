//! HIP's functions, by subject.

#![allow(non_snake_case)]

mod allocation;
mod attributes;
mod compiler;
mod contexts;
mod copies;
mod devices;
mod errors;
mod events;
mod fills;
mod functions;
mod graphs;
mod host_memory;
mod launches;
mod modules;
mod pointers;
mod properties;
mod refused;
mod registration;
mod streams;
