//! All that `inspect` shows of a code object, in the shape of its JSON.

use std::collections::HashMap;
use std::rc::Rc;

use hip_rt::codeobj::{self, Container, Format, Image, Parameter};
use serde::Serialize;

#[derive(Serialize)]
pub struct CodeObject {
    pub target: String,
    pub format: &'static str,
    pub code_object_version: u32,
    pub size: usize,
    pub bundle_index: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle_entry: Option<String>,
    pub kernels: Vec<Kernel>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unusable_kernels: Vec<UnusableKernel>,
    pub globals: Vec<Global>,
}

#[derive(Serialize)]
pub struct UnusableKernel {
    pub name: String,
    pub demangled: String,
    pub fault: String,
}

#[derive(Serialize)]
pub struct Kernel {
    pub name: String,
    pub demangled: String,
    pub signature: String,
    pub kind: &'static str,
    pub kernarg_size: u32,
    pub kernarg_align: u32,
    pub group_segment_size: u32,
    pub private_segment_size: u32,
    pub uses_dynamic_stack: bool,
    pub max_flat_workgroup_size: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required_workgroup_size: Option<[u32; 3]>,
    pub wavefront_size: u32,
    pub sgpr_count: u32,
    pub vgpr_count: u32,
    pub agpr_count: u32,
    pub args: Vec<Arg>,
    pub hidden_args: Vec<Arg>,
}

#[derive(Default, Serialize)]
pub struct Arg {
    pub offset: u32,
    pub size: u32,
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub ty: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address_space: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual_access: Option<&'static str>,
    /// Whether Triton added it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub implicit: bool,
}

#[derive(Serialize)]
pub struct Global {
    pub name: String,
    pub demangled: String,
    pub size: u64,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub ty: Option<String>,
    pub managed: bool,
}

pub fn container(image: &Image) -> String {
    match image.container() {
        Container::Bare => "none".to_owned(),
        Container::Bundle => "bundle".to_owned(),
        Container::CompressedBundle { version } => format!("ccob{version}"),
        Container::Fatbin => "fatbin".to_owned(),
        Container::Host => "host".to_owned(),
        _ => "other".to_owned(),
    }
}

/// Each is read as the iterator reaches it.
pub fn code_objects(image: &Image) -> impl Iterator<Item = codeobj::Result<CodeObject>> {
    let mut sources = Sources::default();
    image
        .code_objects()
        .map(move |object| Ok(CodeObject::of(&object?, &mut sources)))
}

/// A kernel as its source declares it.
struct Source {
    args: Vec<codeobj::Arg>,
    demangled: String,
    signature: codeobj::Signature,
    /// The signature, as C++.
    text: String,
}

/// A mangled name spells out its types, so one target's signature serves for the others of its
/// translation unit. That spares reading their debug information, which is most of the work.
#[derive(Default)]
struct Sources {
    unit: usize,
    by_name: HashMap<String, Rc<Source>>,
}

impl Sources {
    fn of(&mut self, kernel: &codeobj::Kernel, unit: usize) -> Rc<Source> {
        if std::mem::replace(&mut self.unit, unit) != unit {
            self.by_name.clear();
        }
        if let Some(source) = self
            .by_name
            .get(&kernel.name)
            .filter(|source| source.args == kernel.args)
        {
            return Rc::clone(source);
        }
        let signature = kernel.signature().clone();
        let source = Rc::new(Source {
            args: kernel.args.clone(),
            demangled: kernel.demangled_name(),
            text: signature.to_string(),
            signature,
        });
        if source.demangled != kernel.name {
            self.by_name.insert(kernel.name.clone(), Rc::clone(&source));
        }
        source
    }
}

impl CodeObject {
    fn of(object: &codeobj::CodeObject, sources: &mut Sources) -> Self {
        Self {
            target: object.target().to_string(),
            format: match object.format() {
                Format::Amdgpu => "amdgpu",
                Format::Ptx => "ptx",
                Format::Cubin => "cubin",
                _ => "other",
            },
            code_object_version: object.version(),
            size: object.bytes().len(),
            bundle_index: object.unit(),
            bundle_entry: object.bundle_entry().map(str::to_owned),
            kernels: object
                .kernels()
                .iter()
                .map(|kernel| Kernel::of(kernel, &sources.of(kernel, object.unit())))
                .collect(),
            unusable_kernels: (object.unusable_kernels().iter())
                .map(|kernel| UnusableKernel {
                    name: kernel.name.clone(),
                    demangled: kernel.demangled_name(),
                    fault: kernel.fault().unwrap_or_default().to_owned(),
                })
                .collect(),
            globals: object
                .globals()
                .iter()
                .map(|global| Global::of(global))
                .collect(),
        }
    }
}

impl Kernel {
    fn of(kernel: &codeobj::Kernel, source: &Source) -> Self {
        let signature = &source.signature;
        let declared = kernel.args.len() - signature.implicit_pointers;
        let args = kernel.args.iter().zip(&signature.parameters).enumerate();
        let hidden = |arg: &codeobj::HiddenArg| Arg {
            offset: arg.offset,
            size: arg.size,
            kind: arg.kind.clone(),
            ..Arg::default()
        };
        Self {
            name: kernel.name.clone(),
            demangled: source.demangled.clone(),
            signature: source.text.clone(),
            kind: kernel.kind.as_str(),
            kernarg_size: kernel.kernarg_size,
            kernarg_align: kernel.kernarg_align,
            group_segment_size: kernel.group_segment_size,
            private_segment_size: kernel.private_segment_size,
            uses_dynamic_stack: kernel.uses_dynamic_stack,
            max_flat_workgroup_size: kernel.max_flat_workgroup_size,
            required_workgroup_size: kernel.required_workgroup_size,
            wavefront_size: kernel.wavefront_size,
            sgpr_count: kernel.sgpr_count,
            vgpr_count: kernel.vgpr_count,
            agpr_count: kernel.agpr_count,
            args: args
                .map(|(index, (arg, parameter))| Arg::of(arg, parameter, index >= declared))
                .collect(),
            hidden_args: kernel.hidden_args.iter().map(hidden).collect(),
        }
    }
}

impl Arg {
    fn of(arg: &codeobj::Arg, parameter: &Parameter, implicit: bool) -> Self {
        Self {
            offset: arg.offset,
            size: arg.size,
            kind: arg.kind.as_str().to_owned(),
            name: parameter.name.clone(),
            ty: (!parameter.ty.name().is_empty()).then(|| parameter.ty.to_string()),
            address_space: arg.address_space.map(codeobj::AddressSpace::as_str),
            access: arg.access.map(codeobj::Access::as_str),
            actual_access: arg.actual_access.map(codeobj::Access::as_str),
            implicit,
        }
    }
}

impl Global {
    fn of(global: &codeobj::Global) -> Self {
        Self {
            name: global.name.clone(),
            demangled: global.source_name(),
            size: global.size,
            ty: global.ty().map(ToString::to_string),
            managed: global.managed_pointer.is_some(),
        }
    }
}
