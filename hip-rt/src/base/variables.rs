//! Reading environment variables, so that all of them take the same words for "off".

use std::env;
use std::ffi::{OsStr, OsString};

/// Whether `value` is `0`, `off` or `false`, in any case and with any spaces around it.
pub(crate) fn is_off(value: impl AsRef<OsStr>) -> bool {
    let text = value.as_ref().as_encoded_bytes().trim_ascii();
    ["0", "off", "false"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}

/// `None` if it is unset or blank.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.as_encoded_bytes().trim_ascii().is_empty())
}

/// The value of a variable that switches something on: `None` also if it says off.
pub(crate) fn enabling_variable(name: &str) -> Option<OsString> {
    variable(name).filter(|value| !is_off(value))
}
