//! What a file tells about a kernel's parameters, merged from all its sources.

use std::fmt;

use crate::mangling::{self, Demangled};
use crate::types::short_vector;
use crate::{AddressSpace, Arg, ArgKind, Kernel, Parameter, Type, TypeKind};

/// A kernel's declaration. It displays as C++: `scale<float, 2>(const float* in, float* out)`.
///
/// A mangled name gives the scalar types, the pointees and `const`, and the names of structs.
/// OpenCL's metadata gives the same, and debug information adds the names of parameters and the
/// layout of structs. With none of them, only sizes and which arguments are pointers are known.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Signature {
    /// Its name in the source, with its namespaces and without template arguments.
    pub name: String,
    /// Its template arguments, if it is an instance of a template.
    pub template_args: Option<Vec<String>>,
    /// One for each of [`Kernel::args`].
    pub parameters: Vec<Parameter>,
    /// How many of the last parameters the source does not declare: two pointers for Triton.
    /// A caller may leave them out, and must then pass null.
    pub implicit_pointers: usize,
}

impl Signature {
    pub(crate) fn of(kernel: &Kernel) -> Self {
        let demangled = kernel.demangled();
        // A list of another length belongs to a compiler that splits or drops arguments.
        let count = kernel.args.len();
        let mangled = demangled
            .parameters
            .as_ref()
            .filter(|types| types.len() == count);
        let debug = kernel
            .debug_info
            .as_ref()
            .and_then(|info| info.parameters(kernel.entry_address));
        let debug = debug.filter(|parameters| parameters.len() == count);

        let parameter = |(index, arg): (usize, &Arg)| {
            let debug = debug.map(|parameters| &parameters[index]);
            let candidates = [
                debug.map(|parameter| parameter.ty.clone()),
                mangled.map(|types| types[index].clone()),
                arg.type_name.as_deref().map(|name| stated_type(name, arg)),
            ];
            let name = debug
                .and_then(|parameter| parameter.name.clone())
                .or_else(|| arg.name.clone());
            Parameter {
                name,
                ty: best_type(candidates.into_iter().flatten(), arg),
            }
        };
        Self {
            name: demangled.name.clone(),
            template_args: demangled.template_args.clone(),
            parameters: kernel.args.iter().enumerate().map(parameter).collect(),
            implicit_pointers: if kernel.is_from_triton() { 2 } else { 0 },
        }
    }

    /// The name with its template arguments, such as `ns::triad<float>`.
    pub fn instance_name(&self) -> String {
        mangling::instance_name(&self.name, self.template_args.as_deref())
    }
}

/// The first candidate that says something and agrees with the argument's size.
fn best_type(candidates: impl Iterator<Item = Type>, arg: &Arg) -> Type {
    let size = u64::from(arg.size);
    let mut name = String::new();
    for ty in candidates {
        let agrees =
            ty.size().is_none_or(|own| own == size) || arg.kind == ArgKind::DynamicSharedPointer;
        if agrees && !matches!(ty.kind(), TypeKind::Unknown | TypeKind::Void) {
            return ty.with_const(false).with_layout(Some(size), None);
        }
        name = ty.name().to_owned();
    }
    match arg.kind {
        ArgKind::GlobalBuffer => Type::pointer_to(Type::unknown(), "*").with_name(&name),
        _ => Type::new(&name, TypeKind::Unknown).with_layout(Some(size), None),
    }
}

/// Reads the type that OpenCL's metadata or PTX states.
fn stated_type(name: &str, arg: &Arg) -> Type {
    if let Some(pointee) = name.strip_suffix('*') {
        let is_const = arg.is_const || arg.address_space == Some(AddressSpace::Constant);
        return Type::pointer_to(opencl_type(pointee).with_const(is_const), "*");
    }
    match name {
        ".f32" => Type::builtin("float"),
        ".f64" => Type::builtin("double"),
        // Compilers pass 16-bit floats as integers too.
        ".u32" | ".s32" | ".u64" | ".s64" => Type::new("", TypeKind::Word),
        _ if name.starts_with('.') => Type::unknown(),
        _ => opencl_type(name),
    }
}

/// Any other name may be a typedef, and so tells nothing.
fn opencl_type(name: &str) -> Type {
    match short_vector(name) {
        Some((element, len)) => Type::native_vector(name, element, len),
        None => Type::builtin(name),
    }
}

impl Kernel {
    /// Triton puts one kernel in a file, does not mangle its name, and ends it with two pointers
    /// to global memory.
    pub(crate) fn is_from_triton(&self) -> bool {
        let is_added =
            |arg: &Arg| arg.address_space == Some(AddressSpace::Global) && arg.type_name.is_none();
        self.may_be_triton
            && !self.name.starts_with("_Z")
            && (self.args.last_chunk::<2>()).is_some_and(|last| last.iter().all(is_added))
    }

    /// Its declaration, worked out on first use.
    pub fn signature(&self) -> &Signature {
        self.signature.get_or_init(|| Signature::of(self))
    }

    /// Its name as [`demangle`](crate::demangle) gives it.
    pub fn demangled_name(&self) -> String {
        self.demangled().declaration()
    }

    pub(crate) fn demangled(&self) -> &Demangled {
        self.demangled.get_or_init(|| Demangled::of(&self.name))
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}(", self.instance_name())?;
        let declared = self.parameters.len().saturating_sub(self.implicit_pointers);
        for (index, parameter) in self.parameters[..declared].iter().enumerate() {
            write!(f, "{}{parameter}", if index == 0 { "" } else { ", " })?;
        }
        f.write_str(")")
    }
}
