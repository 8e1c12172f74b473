//! Reading and writing, and which of them must keep their order.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mode {
    Read,
    Write,
}

impl Mode {
    /// The three ordering rules.
    #[inline]
    pub(crate) fn must_follow(self, earlier: Self) -> bool {
        #[cfg(test)]
        if RULE_TAKEN_OUT.get() == Some((self, earlier)) {
            return false;
        }
        match (self, earlier) {
            (Self::Read, Self::Write) => true,
            (Self::Write, Self::Read) => true,
            (Self::Write, Self::Write) => true,
            (Self::Read, Self::Read) => false,
        }
    }
}

#[cfg(test)]
thread_local! {
    /// A later and an earlier access that this thread leaves unordered, for a test of the tests.
    pub(crate) static RULE_TAKEN_OUT: std::cell::Cell<Option<(Mode, Mode)>> =
        const { std::cell::Cell::new(None) };
}
