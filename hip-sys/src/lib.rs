//! Raw bindings to AMD's HIP runtime and hiprtc, loaded at run time.
