//! Examples, benchmarks and cross-crate tests of hip-rt.

#[cfg(doctest)]
#[doc = include_str!("../docs/kernels.md")]
struct DeclaringKernels;

#[cfg(doctest)]
#[doc = include_str!("../docs/testing.md")]
struct TestingKernels;

#[cfg(doctest)]
#[doc = include_str!("../docs/graphs.md")]
struct Graphs;

#[cfg(doctest)]
#[doc = include_str!("../docs/interop.md")]
struct Interop;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
