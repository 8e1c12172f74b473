//! What a compiler gets besides the user's source: headers, and text that comes first.

use hip_rt_toolkit::headers::{self, Header};

use super::Source;

/// What nvcc and hipcc give every kernel, whether or not it includes them.
const IMPLIED_HEADERS: [&str; 4] = ["assert.h", "limits.h", "math.h", "stddef.h"];
const IMPLIED_TYPES: [&str; 10] = [
    "int8_t",
    "int16_t",
    "int32_t",
    "int64_t",
    "intptr_t",
    "uint8_t",
    "uint16_t",
    "uint32_t",
    "uint64_t",
    "uintptr_t",
];

#[derive(Default)]
pub(super) struct Surroundings {
    pub prelude: String,
    /// The source's own headers of these names win.
    pub headers: Vec<Header>,
}

impl Surroundings {
    pub fn with_headers(mut self, headers: &[Header]) -> Self {
        self.headers.extend(headers);
        self
    }

    pub fn including(mut self, header: &str) -> Self {
        self.prelude += &format!("#include <{header}>\n");
        self
    }

    /// Adds C's everyday headers and types, but for those that `source` has its own of.
    pub fn with_c_library(mut self, source: &Source) -> Self {
        self = (self.with_headers(headers::C_LIBRARY)).including("hip-rt/integers.h");
        for header in IMPLIED_HEADERS {
            if !source.has_header(header) {
                self = self.including(header);
            }
        }
        let texts = || (source.headers.iter().map(|(_, text)| text)).chain([&source.text]);
        for name in IMPLIED_TYPES {
            if !texts().any(|text| declares(text, name)) {
                self.prelude += &format!("using std::{name};\n");
            }
        }
        self
    }
}

/// Whether `text` has a `typedef` or a `using` that declares `name`.
fn declares(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(start, _)| {
        let (before, after) = (&text[..start], text[start + name.len()..].trim_start());
        let statement = || before.rsplit(';').next().unwrap_or_default();
        before.ends_with(char::is_whitespace)
            && (after.starts_with(';') && statement().contains("typedef")
                || after.starts_with('=') && before.trim_end().ends_with("using"))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn declarations_of_a_type_are_told_from_its_uses() {
        let declares = |text| super::declares(text, "int8_t");
        assert!(declares("int x; typedef char\tint8_t ;"));
        assert!(declares("using int8_t= char;"));
        assert!(!declares("typedef unsigned char uint8_t;"));
        assert!(!declares("typedef int8_t byte; using std::int8_t;"));
        assert!(!declares("using byte = int8_t;"));
    }
}
