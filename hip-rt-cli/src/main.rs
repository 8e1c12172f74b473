//! The hip-rt command: inspect, bind and run GPU kernels.

fn main() {}
