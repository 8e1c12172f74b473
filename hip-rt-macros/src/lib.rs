//! The macros of hip-rt: kernel launchers checked against the code object.
