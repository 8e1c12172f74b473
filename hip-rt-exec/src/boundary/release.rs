//! Which HIP the program was built for.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::slice;
use std::sync::OnceLock;

/// Releases differ in some numbers and error codes, under the same symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    Hip5,
    Hip6,
    Hip7,
}

impl Release {
    /// That of the first libamdhip64 that the program or one of its libraries names, or else the
    /// newest.
    pub fn get() -> Self {
        static FOUND: OnceLock<Release> = OnceLock::new();
        *FOUND.get_or_init(|| {
            let mut found = Self::Hip7;
            // SAFETY: `visit` takes this type, and only during the call.
            unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
            found
        })
    }

    /// One of three things: those of HIP 5, 6 and 7.
    pub fn choose<T: Copy>(choices: [T; 3]) -> T {
        choices[Self::get() as usize]
    }

    fn of_library(name: &CStr) -> Option<Self> {
        match name.to_bytes().strip_prefix(b"libamdhip64.so.")? {
            b"5" => Some(Self::Hip5),
            b"6" => Some(Self::Hip6),
            _ => Some(Self::Hip7),
        }
    }
}

const DT_NEEDED: u64 = 1;
const DT_STRTAB: u64 = 5;

/// Ends the search at an object that needs libamdhip64.
unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
    // SAFETY: the loader describes an object that stays loaded meanwhile.
    let Some(release) = (unsafe { needed_by(&*object) }) else {
        return 0;
    };
    // SAFETY: it is the variable in `Release::get`.
    unsafe { found.cast::<Release>().write(release) };
    1
}

/// # Safety
/// `object` must describe a loaded object.
unsafe fn needed_by(object: &libc::dl_phdr_info) -> Option<Release> {
    // SAFETY: passed on to the caller.
    let segments = unsafe { slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
    let dynamic = (segments.iter()).find(|segment| segment.p_type == libc::PT_DYNAMIC)?;
    let start = (object.dlpi_addr + dynamic.p_vaddr) as *const [u64; 2];
    // SAFETY: that segment is mapped, and is pairs of a tag and a value.
    let entries = unsafe { slice::from_raw_parts(start, dynamic.p_memsz as usize / 16) };
    let tagged =
        |tag| (entries.iter()).filter_map(move |entry| (entry[0] == tag).then_some(entry[1]));
    // The loader makes this an address only where the segment is writable.
    let names = tagged(DT_STRTAB).next()?;
    let names = if names < object.dlpi_addr {
        object.dlpi_addr + names
    } else {
        names
    };
    // SAFETY: each value is the offset of a C string in that table.
    let name = |offset| unsafe { CStr::from_ptr((names + offset) as *const c_char) };
    tagged(DT_NEEDED).map(name).find_map(Release::of_library)
}
