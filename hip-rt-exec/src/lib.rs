//! HIP's C API, answered through `hip-rt`. `hip-rt exec` loads this in libamdhip64's place.
//!
//! It has no Rust API. Each folder uses only those below it:
//!
//! | Folder | Job |
//! |---|---|
//! | `calls/` | HIP's functions, with their checks and error codes |
//! | `runtime/` | What HIP keeps between calls: devices, allocations, streams, captures and code |
//! | `boundary/` | The program's pointers and threads. All the `unsafe` is here |

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod boundary;
mod calls;
mod error;
mod runtime;
