//! The declaration of each kernel and global.

use std::collections::HashMap;
use std::sync::Arc;

use hip_rt::codeobj::{self, Declared, Global, Kernel, KernelKind, Program, TypeKind};

use super::names::{Scope, simplified};
use super::structs::{Flavor, Structs};
use super::types::RustType;
use crate::text::printable;

/// Where rustfmt would break a line.
const LINE_WIDTH: usize = 100;

/// Finding an item by its source name looks at all its namesakes, so more than this many go by
/// their linker names.
const MOST_NAMESAKES: usize = 32;

pub struct Items<'a> {
    /// One for each target. A declaration must hold for them all.
    programs: &'a [Program],
    /// The most kernels and globals that any one target has of each name, namespaces aside.
    namesakes: HashMap<String, usize>,
    names: Scope,
    pub structs: Structs,
    /// Whether some type had to be guessed from its size.
    pub has_guesses: bool,
}

/// The lines of a declaration, or why there can be none.
pub type Declaration = Result<Vec<String>, String>;

impl<'a> Items<'a> {
    pub fn new(programs: &'a [Program], structs: Structs) -> Self {
        Self {
            programs,
            namesakes: count_namesakes(programs),
            names: Scope::reserving(&["load", "bind"]),
            structs,
            has_guesses: false,
        }
    }

    pub fn kernel(&mut self, kernel: &Arc<Kernel>) -> Declaration {
        if let Some(fault) = kernel.fault() {
            return Err(format!("it cannot be launched: {fault}"));
        }
        if kernel.kind != KernelKind::Normal {
            return Err("only the loader runs it".to_owned());
        }
        if let Some(arg) = kernel.args.iter().find(|arg| !arg.kind.is_launchable()) {
            return Err(format!("HIP cannot pass its `{}`", arg.kind.as_str()));
        }
        let link_name = self.kernel_link_name(kernel)?;
        let parameters = self.parameters(kernel)?;

        let signature = kernel.signature();
        let readable = if link_name == kernel.name {
            &signature.name
        } else {
            &link_name
        };
        let rust_name = self.names.value_name(&simplified(readable), "kernel");
        let mut lines = heading(signature, &rust_name, &link_name);
        let one_line = format!("pub fn {rust_name}({});", parameters.join(", "));
        if one_line.len() + 4 <= LINE_WIDTH {
            lines.push(one_line);
        } else {
            lines.push(format!("pub fn {rust_name}("));
            lines.extend(
                parameters
                    .iter()
                    .map(|parameter| format!("    {parameter},")),
            );
            lines.push(");".to_owned());
        }
        Ok(lines)
    }

    fn parameters(&mut self, kernel: &Kernel) -> Result<Vec<String>, String> {
        let signature = kernel.signature();
        let declared = &signature.parameters[..kernel.args.len() - signature.implicit_pointers];
        let (mut names, mut previous_end) = (Scope::default(), 0);
        let mut parameters = Vec::new();
        for (index, (parameter, arg)) in declared.iter().zip(&kernel.args).enumerate() {
            let ty = self.structs.parameter(&parameter.ty, arg, previous_end);
            let ty =
                ty.ok_or_else(|| format!("no Rust type has the layout of argument {index}"))?;
            let name = names.value_name(
                parameter.name.as_deref().unwrap_or_default(),
                &format!("arg{index}"),
            );
            parameters.push(format!("{name}: {ty}"));
            previous_end = (arg.offset + arg.size).into();
            let innermost = match parameter.ty.kind() {
                TypeKind::Pointer(pointee) => pointee.kind(),
                kind => kind,
            };
            self.has_guesses |= matches!(
                innermost,
                TypeKind::Unknown | TypeKind::Opaque | TypeKind::Word
            );
        }
        Ok(parameters)
    }

    /// The shortest name that means this kernel for every target, whatever types are declared.
    fn kernel_link_name(&self, kernel: &Kernel) -> Result<String, String> {
        let anything = vec![Declared::UNKNOWN; kernel.args.len()];
        let layout = |kernel: &Kernel| {
            kernel
                .args
                .iter()
                .map(|arg| (arg.offset, arg.size))
                .collect::<Vec<_>>()
        };
        let check = |name: &str, program: &Program| {
            program
                .find_kernel(name)
                .map_err(|error| absent(program, &error))?;
            let (_, found) = program
                .resolve_kernel(name, &anything)
                .map_err(|error| absent(program, &error))?;
            let is_same = found.name == kernel.name && layout(found) == layout(kernel);
            is_same
                .then_some(())
                .ok_or_else(|| format!("its arguments differ for {}", program.target()))
        };
        let demangled = kernel.demangled_name();
        let full_name = demangled
            .strip_prefix("void ")
            .unwrap_or(&demangled)
            .to_owned();
        let source_names = [kernel.signature().instance_name(), full_name];
        self.first_valid(&source_names, &kernel.name, check)
    }

    pub fn global(&mut self, global: &Global) -> Declaration {
        let check = |name: &str, program: &Program| {
            let (_, found) = program
                .find_global(name)
                .map_err(|error| absent(program, &error))?;
            let is_same = found.name == global.name && found.size == global.size;
            is_same
                .then_some(())
                .ok_or_else(|| format!("its size differs for {}", program.target()))
        };
        let link_name = self.first_valid(&[global.source_name()], &global.name, check)?;
        self.has_guesses |= global.ty().is_none();
        let ty = match global.ty() {
            _ if global.size > u32::MAX.into() => None,
            Some(ty) => self.structs.value(ty, Flavor::Memory),
            None => Some(RustType::words(
                global.size,
                if matches!(global.size, 2 | 4 | 8) {
                    global.size
                } else {
                    1
                },
            )),
        };
        let ty = ty.ok_or("no Rust type has its layout")?;

        let rust_name = self.names.value_name(&simplified(&link_name), "global");
        let cxx = global.ty().map_or(String::new(), |ty| format!("{ty} ")) + &global.source_name();
        let mut lines = heading(cxx, &rust_name, &link_name);
        lines.push(format!(
            "pub static {}{rust_name}: {};",
            if global.writable { "mut " } else { "" },
            ty.text
        ));
        Ok(lines)
    }

    /// The first of an item's names that passes `check` for every target, or the last one's fault.
    fn first_valid(
        &self,
        source_names: &[String],
        linker_name: &str,
        check: impl Fn(&str, &Program) -> Result<(), String>,
    ) -> Result<String, String> {
        let mut fault = String::new();
        let is_common = self.namesakes[&simplified(&source_names[0])] > MOST_NAMESAKES;
        let source_names = source_names.iter().filter(|_| !is_common);
        for name in source_names.map(String::as_str).chain([linker_name]) {
            match self
                .programs
                .iter()
                .try_for_each(|program| check(name, program))
            {
                Ok(()) => return Ok(name.to_owned()),
                Err(reason) => fault = reason,
            }
        }
        Err(fault)
    }
}

fn count_namesakes(programs: &[Program]) -> HashMap<String, usize> {
    let mut most = HashMap::new();
    for program in programs {
        let kernels = program
            .kernels()
            .map(|kernel| kernel.signature().instance_name());
        let mut counts = HashMap::new();
        for name in kernels.chain(program.globals().map(|global| global.source_name())) {
            let name = simplified(&name);
            let count = counts.entry(name.clone()).or_default();
            *count += 1;
            let most = most.entry(name).or_default();
            *most = usize::max(*most, *count);
        }
    }
    most
}

fn absent(program: &Program, error: &codeobj::Error) -> String {
    match error {
        codeobj::Error::Ambiguous { .. } => "several translation units define it".to_owned(),
        codeobj::Error::UnusableKernel { fault, .. } => {
            format!("it is unusable for {}: {fault}", program.target())
        }
        _ => format!("it is missing for {}", program.target()),
    }
}

fn heading(cxx: impl std::fmt::Display, rust_name: &str, link_name: &str) -> Vec<String> {
    let mut lines = vec![format!("/// `{}`", printable(cxx))];
    lines.extend((rust_name != link_name).then(|| format!("#[link_name = {link_name:?}]")));
    lines
}
