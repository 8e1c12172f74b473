//! Finds ROCm, for hip-rt's loader, its compilers and its command alike.
//!
//! ```
//! for installation in hip_rt_toolkit::installations() {
//!     println!("{installation}");
//! }
//! let rocblas = hip_rt_toolkit::libraries("rocblas", None).next();
//! ```

#[doc(hidden)]
pub mod headers;
mod installations;
mod libraries;
mod machine;

pub use installations::{Installation, VARIABLES, installations};
pub use libraries::libraries;
#[doc(hidden)]
pub use libraries::{Place, libraries_in, library_places, system_names};
