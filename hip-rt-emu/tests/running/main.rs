//! Running kernels: the checker's reports, scheduling, and the host's services.

mod checker;
mod damaged;
mod idioms;
mod origins;
mod races;
mod rig;
mod scheduling;
mod services;
mod tiles;
