//! Makes streams order themselves.
//!
//! Each stream numbers its submissions, and a [`Point`] names one of them. Each allocation keeps
//! a [`Ledger`] of the points that last read and wrote its byte ranges. [`Queue::submit`] enters
//! new work in the ledgers of all it touches, and makes its stream wait for the conflicting points
//! of other streams. Memory is freed, and lent to the host, only once its points have finished.
//!
//! # Locks
//!
//! | In order of taking | Held across a driver call |
//! |---|---|
//! | The submit lock of one [`Queue`], or of a [`Joint`]'s by ascending id | yes, and any call that queues work can block |
//! | Ledgers, each once: by ascending address, or in any order without waiting | never |
//! | Leaves, one at a time: a timeline's marks, caches, registries | never |
//!
//! A ledger's lock is biased to the stream that entered it last, which then needs none: see
//! [`gate`]. So work that keeps to one stream costs one atomic exchange, that of the submit lock.
//! A submitter waits only for submissions that entered the ledgers before it did, so there is no
//! deadlock. Host waits hold no lock.
//!
//! The crate in `dev/ordering-model/` compiles this module against shuttle and a model of a driver,
//! so it uses nothing of the crate beyond `sync`, `context`, `Error`, `Mode` and the driver's handles.

mod gate;
mod history;
mod joint;
mod ledger;
mod marks;
mod queue;
mod timeline;
mod waits;

pub(crate) use joint::Joint;
pub(crate) use ledger::{Access, Borrows, Ledger};
pub(crate) use queue::{Mark, Queue, Submission};
pub(crate) use timeline::{Point, Timeline};
pub(crate) use waits::Wait;
