//! Working beside other libraries, for which the vendor's own calls stand.

mod addresses;
mod capture;
mod dlpack;
mod handles;
mod memory;
mod rocrand;
mod vendor;
