//! Installs toolchains and regenerates committed files.

fn main() {}
