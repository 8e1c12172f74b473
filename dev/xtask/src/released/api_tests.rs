use super::api::{breaks, generated};

const RELEASED: &str = "\
pub mod a
pub mod a::open
pub struct a::open::Array<T>
impl<T: Pod> a::open::Array<T>
pub fn a::open::Array<T>::new(length: usize, fill: T) -> Result<Self, b::error::Error>
pub const fn a::open::Array<T>::len(&self) -> usize
pub unsafe fn a::open::Array<T>::set_len(&mut self, length: usize)
impl<T> Clone + Send + !Sync for a::open::Array<T>
pub enum a::Side
pub a::Side::Left
#[non_exhaustive] pub enum a::Fault
pub a::Fault::Lost
pub a::Fault::Lost::device: usize
pub fn a::Fault<'a>::new() -> Self
impl Debug for a::Fault
pub struct a::Handle(_)
pub struct a::Point
pub a::Point::x: u32
pub trait a::Args: a::args::sealed::Pack
pub fn a::count() -> usize
";

fn after(old: &str, new: &str) -> Vec<String> {
    assert!(RELEASED.contains(old), "{old}");
    breaks(RELEASED, &RELEASED.replace(old, new))
}

#[test]
fn what_no_program_can_notice_is_no_break() {
    for (old, new) in [
        ("a::args::sealed::Pack", "a::work::args::Pack"),
        ("b::error::Error", "b::types::error::Error"),
        ("length: usize", "count: usize"),
        ("Clone + Send + !Sync", "Clone + Debug + Send + Sync"),
        ("pub fn a::count", "pub const fn a::count"),
        ("pub unsafe fn", "pub fn"),
        ("a::Handle(_)", "a::Handle"),
        ("#[non_exhaustive] pub enum", "pub enum"),
        (
            "pub struct a::Point",
            "pub a::Fault::Late\npub struct a::Point",
        ),
        (
            "pub enum a::Side",
            "pub struct a::New\npub a::New::x: u8\npub enum a::Side",
        ),
        (
            "pub a::Point::x: u32",
            "pub a::Point::x: u32\nimpl a::Point\npub fn a::Point::y()",
        ),
    ] {
        assert_eq!(after(old, new), [""; 0], "{old} to {new}");
    }
}

#[test]
fn each_kind_of_break_is_found() {
    for (old, new, named) in [
        ("pub fn a::count() -> usize\n", "", "a::count"),
        ("a::open", "a::other", "a::open::Array"),
        ("length: usize, fill", "length: u32, fill", "::new"),
        ("b::error::Error", "b::error::Failure", "::new"),
        ("impl<T: Pod>", "impl<T: Pod + Default>", "::len"),
        ("pub const fn", "pub fn", "::len"),
        ("pub fn a::count", "pub unsafe fn a::count", "a::count"),
        ("Clone + Send", "Clone + !Send", "Send for"),
        ("x: u32", "x: u64", "a::Point::x"),
        (
            "pub struct a::Point",
            "#[non_exhaustive] pub struct a::Point",
            "a::Point",
        ),
        ("::Left", "::Left\npub a::Side::Right", "a::Side::Right"),
        ("x: u32", "x: u32\npub a::Point::y: u32", "a::Point::y"),
        (
            "device: usize",
            "device: usize\npub a::Fault::Lost::why: u8",
            "Lost::why",
        ),
    ] {
        let found = after(old, new).join("\n");
        assert!(found.contains(named), "{old} to {new}: {found}");
    }
}

#[test]
fn generated_declarations_are_compared_by_name_and_type() {
    let code = "pub const VERSION: u32 = 7;\npub struct Place {\n    pub id: c_int,\n}\n\
        functions! {\n    pub fn get(\n        place: *mut Place,\n        id: c_int,\n    ) -> u32;\n}\n";
    let promises = [
        "VERSION: u32",
        "pub fn get(*mut Place, c_int) -> u32;",
        "pub id: c_int, in pub struct Place",
        "pub struct Place {",
    ];
    assert_eq!(Vec::from_iter(generated(code)), promises);
}
