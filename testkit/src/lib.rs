//! Finds the toolchains, runtimes and fixtures that the tests use.
