//! A user's value that we keep, whose code may neither unwind nor use a device.

use super::process;

/// It may be dropped in the middle of an unrelated call.
pub(crate) struct UserValue<T>(Option<T>);

impl<T> UserValue<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T: FnMut()> UserValue<T> {
    pub(crate) fn call(&mut self) {
        self.0.as_mut().and_then(process::as_callback);
    }
}

impl<T> Drop for UserValue<T> {
    fn drop(&mut self) {
        process::as_callback(|| drop(self.0.take()));
    }
}
