//! The life of a buffer that has only part of a block, and only for a while.

use std::mem;
use std::sync::Arc;

use crate::base::process;
use crate::base::sync::Mutex;

/// Hands out tenancies, and hears when each has ended.
#[derive(Debug, Default)]
pub(crate) struct Landlord {
    ended: Arc<Mutex<Vec<usize>>>,
}

/// Shared by a [`Lease`](super::Lease) and its clones. It ends with the last of them.
#[derive(Debug)]
pub(crate) struct Tenancy {
    number: usize,
    ended: Arc<Mutex<Vec<usize>>>,
}

impl Landlord {
    pub(crate) fn begin(&self, number: usize) -> Arc<Tenancy> {
        let ended = Arc::clone(&self.ended);
        Arc::new(Tenancy { number, ended })
    }

    /// The number of `tenancy`, if it is one of this landlord's.
    pub(crate) fn number_of(&self, tenancy: &Tenancy) -> Option<usize> {
        Arc::ptr_eq(&self.ended, &tenancy.ended).then_some(tenancy.number)
    }

    /// Swaps `numbers`, which is empty, for those that have ended since the last call.
    pub(crate) fn take_ended(&self, numbers: &mut Vec<usize>) {
        mem::swap(numbers, &mut self.ended.lock());
    }
}

impl Drop for Tenancy {
    fn drop(&mut self) {
        if !process::is_forked() {
            self.ended.lock().push(self.number);
        }
    }
}
