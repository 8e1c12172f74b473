//! How a stream is scheduled, and what it can wait for.

/// Whose work a device takes first, when several streams have some. It is only a hint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Priority {
    /// The lowest that the device has.
    Low,
    /// That of [`Device::stream`].
    #[default]
    Normal,
    /// The highest that the device has.
    High,
}

/// What a stream waits for a [`Signal`] to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Condition<T> {
    /// This or more. Vendors disagree about values with the top bit set.
    AtLeast(T),
    /// Exactly this.
    Equal(T),
    /// Any value that has one of these bits.
    AnyBit(T),
}
