//! A stream's submit lock, and locks that its holder need not take.
//!
//! Most memory is used by one stream again and again. So a [`Biased`] lock remembers a [`Gate`],
//! and whoever has just taken that gate has a [`Window`] in which to use the value with no atomic
//! exchange. Everyone else takes the lock, and then waits for any such window to close.
//!
//! One side writes the gate and then reads the lock, while the other writes the lock and then reads
//! the gate. All four are sequentially consistent, so at least one side sees the other.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::RefUnwindSafe;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::{fmt, ptr};

use crate::base::sync::{AtomicBool, AtomicPtr, AtomicU8, Backoff, Mutex, Presence, spin_until};

// The states of a gate.
const FREE: u8 = 0;
const HELD: u8 = 1;
const WINDOW_OPEN: u8 = 2;

/// A lock that costs one atomic exchange, and may be held across a call that blocks.
pub(super) struct Gate<T> {
    /// Exit waits for it to be free, so its holder may call a driver.
    state: Presence,
    /// Unlocking wakes nobody, so the first waiter polls. The others sleep here.
    line: Mutex<()>,
    /// Sends newcomers to the line, once the first waiter has waited for long.
    is_overdue: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: the value is reached only through a `Turn`, of which there is one at a time.
unsafe impl<T: Send> Sync for Gate<T> {}

// Each submission starts the value afresh, so a panic leaves nothing half done.
impl<T> RefUnwindSafe for Gate<T> {}

/// Holds a gate. The second field makes it `Sync` only if `T` is.
pub(super) struct Turn<'a, T>(&'a Gate<T>, PhantomData<&'a mut T>);

/// The start of a turn. Other threads spin until it closes, so its holder must wait for nothing.
pub(super) struct Window(GateId);

/// Names a gate, or one that is gone and whose place another may have taken.
#[derive(Clone, Copy)]
pub(super) struct GateId(&'static AtomicU8);

impl<T> Gate<T> {
    pub(super) fn new(value: T) -> Self {
        Self {
            state: Presence::new(),
            line: Mutex::new(()),
            is_overdue: AtomicBool::new(false),
            value: UnsafeCell::new(value),
        }
    }

    #[inline]
    pub(super) fn id(&self) -> GateId {
        GateId(self.state.get())
    }

    #[inline]
    pub(super) fn lock(&self) -> Turn<'_, T> {
        self.lock_with(|_, _| ()).0
    }

    /// Runs `first` in the turn's window.
    #[inline(always)]
    pub(super) fn lock_with<R>(
        &self,
        first: impl FnOnce(&mut Window, &mut T) -> R,
    ) -> (Turn<'_, T>, R) {
        if self.is_overdue.load(Relaxed) || !self.try_take() {
            self.wait_in_line();
        }
        let (mut turn, id) = (Turn(self, PhantomData), self.id());
        let result = first(&mut Window(id), &mut turn);
        id.0.store(HELD, Release);
        (turn, result)
    }

    #[inline]
    fn try_take(&self) -> bool {
        (self
            .state
            .get()
            .compare_exchange(FREE, WINDOW_OPEN, SeqCst, Relaxed))
        .is_ok()
    }

    #[cold]
    fn wait_in_line(&self) {
        let _first = self.line.lock();
        let mut backoff = Backoff::new();
        while !self.try_take() {
            if !backoff.is_eager() {
                self.is_overdue.store(true, Relaxed);
            }
            backoff.pause();
        }
        self.is_overdue.store(false, Relaxed);
    }
}

impl Window {
    /// Calls `change` for each of `items`, if every lock among them is biased to this gate and
    /// `is_ready`. Otherwise it changes nothing. Other threads see all the changes as one step.
    ///
    /// # Safety
    /// A clone of `items` must give the same locks.
    #[inline(always)]
    pub(super) unsafe fn change_all<'b, V: 'b, I>(
        &mut self,
        items: impl Iterator<Item = (&'b Biased<V>, I)> + Clone,
        is_ready: impl Fn(&V, &I) -> bool,
        mut change: impl FnMut(&mut V, &I),
    ) -> bool {
        let own = self.0.as_ptr();
        for (lock, item) in items.clone() {
            // SAFETY: it is biased to this gate, so whoever locks it waits for this window to close.
            if lock.word.load(SeqCst) != own || !is_ready(unsafe { &*lock.value.get() }, &item) {
                return false;
            }
        }
        for (lock, item) in items {
            // SAFETY: as above, since the window has stayed open. The borrow ends with the call.
            change(unsafe { &mut *lock.value.get() }, &item);
        }
        true
    }
}

impl<T> Deref for Turn<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this is the only turn.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Turn<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only turn, and it is borrowed exclusively.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Turn<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.state.get().store(FREE, Release);
    }
}

impl GateId {
    #[inline]
    fn as_ptr(self) -> *mut AtomicU8 {
        ptr::from_ref(self.0).cast_mut()
    }
}

/// A spin lock that may be biased to a gate. It must not be held across anything that blocks.
pub(super) struct Biased<T> {
    /// [`LOCKED`], or else that gate, or null.
    word: AtomicPtr<AtomicU8>,
    value: UnsafeCell<T>,
}

const LOCKED: *mut AtomicU8 = ptr::without_provenance_mut(1);

// SAFETY: the value is reached only through a guard or a window, of which there is one at a time.
unsafe impl<T: Send> Sync for Biased<T> {}

// No user code runs under one.
impl<T> RefUnwindSafe for Biased<T> {}

pub(super) struct BiasedGuard<'a, T> {
    lock: &'a Biased<T>,
    /// The gate that the lock is biased to afterwards: at first, the same as before.
    pub bias: Option<GateId>,
    value: PhantomData<&'a mut T>,
}

impl<T> Biased<T> {
    pub(super) fn new(value: T) -> Self {
        Self {
            word: AtomicPtr::new(ptr::null_mut()),
            value: UnsafeCell::new(value),
        }
    }

    #[inline]
    pub(super) fn lock(&self) -> BiasedGuard<'_, T> {
        loop {
            match self.try_lock() {
                Some(guard) => return guard,
                None => spin_until(|| self.word.load(Relaxed) != LOCKED),
            }
        }
    }

    /// `None` if it is held, even by this thread. The thread must have no window open.
    #[inline]
    pub(super) fn try_lock(&self) -> Option<BiasedGuard<'_, T>> {
        let word = self.word.swap(LOCKED, SeqCst);
        if word == LOCKED {
            return None;
        }
        // SAFETY: any other word is null, or was made from a `&'static`.
        let gate: Option<&'static AtomicU8> = unsafe { word.as_ref() };
        if let Some(gate) = gate.filter(|gate| gate.load(SeqCst) == WINDOW_OPEN) {
            spin_until(|| gate.load(SeqCst) != WINDOW_OPEN);
        }
        Some(BiasedGuard {
            lock: self,
            bias: gate.map(GateId),
            value: PhantomData,
        })
    }
}

impl<T> Deref for BiasedGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this is the only guard. Any window that found the lock its own has closed.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> DerefMut for BiasedGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as above, and the guard is borrowed exclusively.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<T> Drop for BiasedGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        let word = self.bias.map_or(ptr::null_mut(), GateId::as_ptr);
        self.lock.word.store(word, Release);
    }
}

impl<T> fmt::Debug for Gate<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Gate")
    }
}

impl<T> fmt::Debug for Biased<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Biased")
    }
}
