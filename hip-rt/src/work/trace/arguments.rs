//! A launch's arguments as typed JSON values, read back from its kernarg block.

use std::fmt::{self, Display};

use hip_rt_codeobj::{Constness, Kernel, Scalar, Type, TypeKind};

use super::json;
use super::record::Launched;
use crate::types::{Kind, Number, Parameters, Shape};

pub(super) fn write(text: &mut String, launch: &Launched) {
    let kernel = &launch.kernel;
    let (block, mut lengths) = launch.values.split(kernel.explicit_size() as usize);
    if matches!(launch.parameters, Parameters::Raw) {
        return write_as_in_file(text, kernel, block);
    }
    let parameters = launch.parameters.iter().zip(&kernel.args).enumerate();
    json::array(
        text,
        parameters,
        |text, (index, ((declared_name, shape), arg))| {
            let in_file = || kernel.signature().parameters.get(index)?.name.as_deref();
            json::object(text, |argument| {
                if let Some(name) = declared_name.or_else(in_file) {
                    argument.string("name", name);
                }
                let bytes = &block[arg.offset as usize..][..arg.size as usize];
                argument.displayed("type", TypeName(shape));
                if shape.size == bytes.len() {
                    argument.member("value", |text| value(text, shape, bytes, &mut lengths));
                } else {
                    argument.member("value", |text| json::array(text, bytes, json::plain));
                }
            });
        },
    );
}

/// `lengths` gives the size of each slice and pointer, depth first.
fn value(text: &mut String, shape: &Shape, bytes: &[u8], lengths: &mut dyn Iterator<Item = usize>) {
    match shape.kind {
        Kind::Scalar(scalar) => number(text, scalar, bytes),
        Kind::Array(element, len) => json::array(text, 0..len, |text, index| {
            value(text, element, &bytes[index * element.size..], lengths);
        }),
        Kind::Struct(fields) | Kind::Vector(_, fields) => json::object(text, |object| {
            for field in fields {
                object.field(field.name, |text| {
                    value(text, field.shape, &bytes[field.offset..], lengths)
                });
            }
        }),
        Kind::Handle => {
            lengths.take(shape.uses).for_each(drop);
            json::displayed(text, Number::read(Scalar::U64, bytes));
        }
        Kind::Slice(pointee) | Kind::Pointer(pointee) => json::object(text, |object| {
            let Number::Unsigned(address) = Number::read(Scalar::U64, bytes) else {
                return;
            };
            object.displayed("address", format_args!("{address:#x}"));
            let len = lengths
                .next()
                .and_then(|bytes| bytes.checked_div(pointee.size));
            if let (Kind::Slice(_), Some(len)) = (shape.kind, len) {
                object.count("len", len);
            }
        }),
    }
}

fn number(text: &mut String, scalar: Scalar, bytes: &[u8]) {
    match Number::read(scalar, bytes) {
        number if number.fits_json() => json::plain(text, number),
        number => json::displayed(text, number),
    }
}

/// With the C++ types, as far as the code object has them.
fn write_as_in_file(text: &mut String, kernel: &Kernel, block: &[u8]) {
    let parameters = kernel.signature().parameters.iter().zip(&kernel.args);
    json::array(text, parameters, |text, (parameter, arg)| {
        let bytes = &block[arg.offset as usize..][..arg.size as usize];
        json::object(text, |argument| {
            if let Some(name) = &parameter.name {
                argument.string("name", name);
            }
            argument.displayed("type", &parameter.ty);
            argument.member("value", |text| value_in_file(text, &parameter.ty, bytes));
        });
    });
}

/// What is of an unknown type, or not the size of its type, is a list of bytes.
fn value_in_file(text: &mut String, ty: &Type, bytes: &[u8]) {
    let is_made_of = |len: u64, size: Option<u64>| {
        !bytes.is_empty() && size.and_then(|size| size.checked_mul(len)) == Some(bytes.len() as u64)
    };
    match (ty.kind(), <[u8; 8]>::try_from(bytes)) {
        (TypeKind::Pointer(_), Ok(word)) => json::object(text, |object| {
            object.displayed("address", format_args!("{:#x}", u64::from_le_bytes(word)));
        }),
        (&(TypeKind::Scalar(scalar) | TypeKind::Enum(scalar)), _)
            if is_made_of(1, Some(scalar.size().into())) =>
        {
            number(text, scalar, bytes);
        }
        (&TypeKind::Vector(scalar, len), _) => {
            let components = bytes
                .chunks_exact(scalar.size() as usize)
                .take(len as usize);
            json::array(text, components, |text, bytes| number(text, scalar, bytes));
        }
        (TypeKind::Array(element, len), _) if is_made_of(*len, element.size()) => {
            let elements = bytes.chunks(bytes.len() / *len as usize);
            json::array(text, elements, |text, bytes| {
                value_in_file(text, element, bytes);
            });
        }
        (TypeKind::Struct(fields), _) => json::object(text, |object| {
            for field in fields {
                let rest = bytes.get(field.offset as usize..);
                let own = rest.and_then(|rest| rest.get(..field.ty.size()? as usize));
                let name = field.name.as_deref().unwrap_or(field.ty.name());
                object.field(name, |text| {
                    value_in_file(text, &field.ty, own.unwrap_or_default());
                });
            }
        }),
        _ => json::array(text, bytes, json::plain),
    }
}

struct TypeName<'a>(&'a Shape);

impl Display for TypeName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (pointee, forms) = match self.0.kind {
            Kind::Array(element, len) => return write!(f, "[{}; {len}]", Self(element)),
            Kind::Slice(pointee) => (pointee, ["&[", "&mut [", "]"]),
            Kind::Pointer(pointee) => (pointee, ["*const ", "*mut ", ""]),
            _ => return f.write_str(self.0.name),
        };
        f.write_str(forms[usize::from(pointee.constness != Constness::Const)])?;
        match pointee.known_shape() {
            Some(element) => Self(element).fmt(f)?,
            None => f.write_str("_")?,
        }
        f.write_str(forms[2])
    }
}
