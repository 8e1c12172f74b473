//! How a stream is scheduled, and what it can wait for.

/// Whose work a device takes first, when several streams have some. It is only a hint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Priority {
    /// The device's lowest priority.
    Low,
    /// The priority of [`Device::stream`](crate::Device::stream).
    #[default]
    Normal,
    /// The device's highest priority.
    High,
}

/// What a stream waits for a [`Signal`](crate::Signal) to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Condition<T> {
    /// This value or a greater one. Vendors disagree about values with the top bit set.
    AtLeast(T),
    /// Exactly this value.
    Equal(T),
    /// Any value that has one of these bits.
    AnyBit(T),
}
