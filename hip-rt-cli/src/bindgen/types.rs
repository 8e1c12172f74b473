//! The Rust type that stands for a C++ type.

use hip_rt::codeobj::{Access, Arg, ArgKind, Scalar, Type, TypeKind};

use super::structs::{Flavor, Structs};

/// A Rust type, with its layout on the device.
#[derive(Clone)]
pub struct RustType {
    pub text: String,
    pub size: u64,
    pub align: u64,
    /// Whether device memory can hold it.
    pub is_pod: bool,
    /// Whether it holds a `DevicePtr`, and so is not `Copy`.
    pub has_pointer: bool,
}

impl RustType {
    pub fn plain(text: impl Into<String>, size: u64, align: u64) -> Self {
        Self {
            text: text.into(),
            size,
            align,
            is_pod: true,
            has_pointer: false,
        }
    }

    fn scalar(scalar: Scalar, flavor: Flavor) -> Self {
        let scalar = match scalar {
            // The real types need hip-rt's feature `half`.
            Scalar::F16 | Scalar::Bf16 => Scalar::U16,
            Scalar::Bool if flavor.is_memory() => Scalar::U8,
            other => other,
        };
        let size = scalar.size().into();
        Self {
            is_pod: scalar != Scalar::Bool,
            ..Self::plain(scalar.rust_name(), size, size)
        }
    }

    pub fn array(self, len: u64) -> Option<Self> {
        Some(Self {
            text: format!("[{}; {len}]", self.text),
            size: self.size.checked_mul(len)?,
            ..self
        })
    }

    /// `size` bytes, as unsigned integers of `width` bytes each.
    pub fn words(size: u64, width: u64) -> Self {
        let word = format!("u{}", 8 * width);
        Self::plain(
            if size == width {
                word
            } else {
                format!("[{word}; {}]", size / width)
            },
            size,
            width,
        )
    }
}

impl Structs {
    /// The type of a kernel's parameter, if Rust has one that lands at `arg`'s offset.
    pub fn parameter(&mut self, ty: &Type, arg: &Arg, previous_end: u64) -> Option<String> {
        match ty.kind() {
            TypeKind::Pointer(pointee) => return Some(self.pointer(pointee, arg)),
            TypeKind::Opaque if arg.kind == ArgKind::GlobalBuffer => {
                return Some(format!("*mut {C_VOID}"));
            }
            _ => {}
        }
        let (offset, size) = (u64::from(arg.offset), u64::from(arg.size));
        let lands = |align: u64| previous_end.next_multiple_of(align) == offset;
        let rust = match ty.kind() {
            // As an argument, a 128-bit integer is aligned to only 8.
            TypeKind::Scalar(scalar) => Some(RustType::scalar(*scalar, Flavor::Argument))
                .filter(|rust| lands(rust.align.min(8))),
            TypeKind::Unknown | TypeKind::Opaque | TypeKind::Word => {
                let natural = (size <= 8)
                    .then_some(size)
                    .filter(|size| size.is_power_of_two());
                let mut alignments = natural.into_iter().chain((0..=16).map(|shift| 1 << shift));
                alignments
                    .find(|&align| lands(align))
                    .and_then(|align| self.bytes(size, align))
            }
            _ => self
                .value(
                    ty,
                    if ty.align().is_none_or(lands) {
                        Flavor::Argument
                    } else {
                        Flavor::Packed
                    },
                )
                .filter(|rust| lands(rust.align)),
        };
        rust.filter(|rust| rust.size == size).map(|rust| rust.text)
    }

    fn pointer(&mut self, pointee: &Type, arg: &Arg) -> String {
        let is_unknown = matches!(pointee.kind(), TypeKind::Unknown);
        let is_only_read = arg.actual_access.or(arg.access) == Some(Access::ReadOnly);
        let is_const = pointee.is_const() || is_unknown && is_only_read;
        let element = match pointee.kind() {
            TypeKind::Void | TypeKind::Unknown if pointee.size().is_none() => Some("u8".to_owned()),
            _ => self.value(pointee, Flavor::Memory).map(|rust| rust.text),
        };
        match (element, is_const) {
            (Some(element), true) => format!("&[{element}]"),
            (Some(element), false) => format!("&mut [{element}]"),
            (None, true) => format!("*const {C_VOID}"),
            (None, false) => format!("*mut {C_VOID}"),
        }
    }

    /// A type with the size and the contents of `ty`.
    pub fn value(&mut self, ty: &Type, flavor: Flavor) -> Option<RustType> {
        let rust = match ty.kind() {
            TypeKind::Scalar(scalar) | TypeKind::Enum(scalar) => RustType::scalar(*scalar, flavor),
            TypeKind::Vector(element, _) => self.vector(*element, ty, flavor)?,
            TypeKind::Array(element, len) => self.value(element, flavor)?.array(*len)?,
            TypeKind::Pointer(_) if flavor.is_memory() => RustType::words(8, 8),
            TypeKind::Pointer(pointee) => device_pointer(pointee),
            TypeKind::Struct(_) => self.structure(ty, flavor)?,
            _ if flavor.is_packed() => RustType::words(ty.size()?, 1),
            _ => self.bytes(ty.size()?, ty.align().unwrap_or(1))?,
        };
        Some(rust).filter(|rust| Some(rust.size) == ty.size())
    }

    fn vector(&mut self, element: Scalar, ty: &Type, flavor: Flavor) -> Option<RustType> {
        let (size, align) = (ty.size()?, ty.align()?);
        // The compiler's own vectors of three take the room of four.
        let len = size / u64::from(element.size());
        let array = RustType::scalar(element, flavor).array(len)?;
        match hip_name(element).filter(|_| (1..=4).contains(&len)) {
            _ if flavor.is_packed() => Some(array),
            Some(name) => Some(RustType::plain(
                format!("hip_rt::vector::{name}{len}"),
                size,
                align,
            )),
            None => self.aligned(array, align, &format!("{element}x{len}")),
        }
    }

    fn bytes(&mut self, size: u64, align: u64) -> Option<RustType> {
        match align {
            _ if !size.is_multiple_of(align) => None,
            ..=8 => Some(RustType::words(size, align)),
            _ => self.aligned(
                RustType::words(size, 1),
                align,
                &format!("bytes{size} align{align}"),
            ),
        }
    }
}

const C_VOID: &str = "core::ffi::c_void";

/// A pointer in a struct. It may lead back to that struct, so only a number is spelt out.
fn device_pointer(pointee: &Type) -> RustType {
    let element = match pointee.kind() {
        TypeKind::Scalar(scalar) => RustType::scalar(*scalar, Flavor::Memory).text,
        _ => C_VOID.to_owned(),
    };
    RustType {
        text: format!("hip_rt::DevicePtr<{element}>"),
        size: 8,
        align: 8,
        is_pod: false,
        has_pointer: true,
    }
}

/// What the names of HIP's vectors of this element start with.
fn hip_name(element: Scalar) -> Option<&'static str> {
    Some(match element {
        Scalar::Char | Scalar::I8 => "char",
        Scalar::U8 => "uchar",
        Scalar::I16 => "short",
        Scalar::U16 | Scalar::F16 | Scalar::Bf16 => "ushort",
        Scalar::I32 => "int",
        Scalar::U32 => "uint",
        Scalar::I64 => "longlong",
        Scalar::U64 => "ulonglong",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
        _ => return None,
    })
}
