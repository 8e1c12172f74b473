//! Tests of the reader, against LLVM's tools wherever they can tell.

mod checks;
mod compilers;
mod containers;
mod damaged;
mod expected;
mod foreign;
mod layers;
mod lookup;
mod mangling;
mod nvidia;
mod support;
mod targets;
mod validation;
