//! Running kernels: the checker's reports, scheduling, and the host's services.

mod checker;
mod damaged;
mod rig;
mod scheduling;
mod services;
