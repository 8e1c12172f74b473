//! A libhsa-runtime64 for tests, which runs kernels in the emulator.
