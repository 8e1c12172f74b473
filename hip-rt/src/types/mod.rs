//! Plain values, which every layer above may name: errors, geometry, properties and features.

mod backend;
mod config;
mod error;
mod error_kind;
mod feature;
mod geometry;
mod memory;
mod mode;
mod number;
mod parameters;
pub mod placement;
mod properties;
mod rejected;
mod sampler;
pub mod settings;
mod shape;
mod stream;

pub use backend::Backend;
pub use config::{Dimensions, LaunchConfig};
pub use error::{Error, Result};
pub use error_kind::ErrorKind;
pub use feature::Feature;
pub(crate) use geometry::Geometry;
pub use geometry::{Axis, GeometryError};
pub use memory::{HostFlags, PoolStats};
pub(crate) use mode::Mode;
#[cfg(test)]
pub(crate) use mode::RULE_TAKEN_OUT;
pub(crate) use number::Number;
pub use parameters::Parameter;
pub(crate) use parameters::Parameters;
pub use properties::{Attribute, PeerLink, Properties};
pub use rejected::Rejected;
pub(crate) use sampler::Channel;
pub use sampler::{Addressing, Filter, Format, Sampler};
pub use shape::{Field, Shape};
pub(crate) use shape::{Kind, Pointee};
pub use stream::{Condition, Priority};
