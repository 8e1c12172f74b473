//! Examples, benchmarks and cross-crate tests of hip-rt.
