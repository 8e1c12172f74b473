//! Compiles HIP kernels from a build script.
