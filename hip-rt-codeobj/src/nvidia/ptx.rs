//! Reads the declarations in PTX. Function bodies are left to the driver's compiler.

use super::tokens::Tokens;
use super::{Listing, bound_threads, checked_place, new_kernel};
use crate::bytes::AlignedBytes;
use crate::contents::Contents;
use crate::error::{ensure, invalid};
use crate::{AddressSpace, Arg, ArgKind, Error, Format, Kernel, Result, Target};

/// How much of a file [`is_ptx`] needs, to get past the comments at its start.
pub(crate) const HEAD_SIZE: u64 = 1 << 20;

pub(crate) fn is_ptx(head: &[u8]) -> bool {
    Tokens::new(without_bom(head)).eat(".version")
}

fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

pub(crate) fn read(file: &[u8]) -> Result<Contents> {
    let mut text = without_bom(file);
    while let Some(shorter) = text.strip_suffix(b"\0") {
        text = shorter;
    }
    ensure!(!text.contains(&0), "the PTX has a NUL in it");
    let mut tokens = Tokens::new(text);
    let (version, target, listing) = module(&mut tokens).map_err(|error| {
        let read = &text[..text.len() - tokens.remaining()];
        error.within(format_args!(
            "line {} of the PTX",
            read.split(|&byte| byte == b'\n').count()
        ))
    })?;

    // The driver takes a C string, and refuses other than ASCII even in a comment.
    let bytes = AlignedBytes::filled(text.len() as u64 + 1, |bytes| {
        for (out, &byte) in bytes.iter_mut().zip(text) {
            *out = if byte.is_ascii() { byte } else { b'?' };
        }
        Ok(())
    })?;
    listing.into_contents(bytes, Format::Ptx, target, version)
}

fn module(tokens: &mut Tokens) -> Result<(u32, Target, Listing)> {
    tokens.expect(".version")?;
    let version = [tokens.any()?, tokens.any()?.trim_start_matches('.')].concat();
    let version = version
        .parse()
        .map_err(|_| invalid!("`.version` is not a number"))?;
    tokens.expect(".target")?;
    let mut processors =
        std::iter::from_fn(|| tokens.next()).take_while(|word| !word.starts_with('.'));
    let target = processors.find_map(|word| {
        word.replace("compute_", "sm_")
            .parse()
            .ok()
            .filter(Target::is_nvidia)
    });
    let target = target.ok_or_else(|| invalid!("`.target` names no `sm_` processor"))?;

    let mut listing = Listing::default();
    while let Some(token) = tokens.next() {
        match token {
            ".address_size" if tokens.number()? != 64 => {
                return Err(Error::Unsupported(
                    "the code is not for 64-bit addresses".to_owned(),
                ));
            }
            ".entry" => listing.kernels.extend(entry(tokens)?),
            ".global" | ".const" => variables(tokens, token == ".global", &mut listing)?,
            ".extern" | ".func" | ".section" | ".shared" => skip_statement(tokens)?,
            "{" => tokens.close_group()?,
            ".visible" | ".weak" | ".common" => {
                ensure!(tokens.peek().is_some(), "the text is cut off")
            }
            _ => {}
        }
    }
    Ok((version, target, listing))
}

/// Skips to a semicolon, or past a body.
fn skip_statement(tokens: &mut Tokens) -> Result<()> {
    loop {
        match tokens.any()? {
            ";" => return Ok(()),
            "{" => return tokens.close_group(),
            _ => {}
        }
    }
}

/// Reads a kernel, or skips its declaration.
fn entry(tokens: &mut Tokens) -> Result<Option<Kernel>> {
    let mut kernel = new_kernel(tokens.any()?);
    if tokens.eat("(") && !tokens.eat(")") {
        parameter(tokens, &mut kernel)?;
        while tokens.eat(",") {
            parameter(tokens, &mut kernel)?;
        }
        tokens.expect(")")?;
    }
    loop {
        match tokens.any()? {
            directive @ (".maxntid" | ".reqntid") => {
                let mut size = [1; 3];
                for (axis, threads) in size.iter_mut().enumerate() {
                    if axis == 0 || tokens.eat(",") {
                        *threads = tokens.number()?.try_into().unwrap_or(u32::MAX);
                    }
                }
                bound_threads(&mut kernel, size, directive == ".reqntid");
            }
            ".pragma" => skip_statement(tokens)?,
            ";" => return Ok(None),
            "{" => return tokens.close_group().map(|()| Some(kernel)),
            _ => {}
        }
    }
}

fn parameter(tokens: &mut Tokens, kernel: &mut Kernel) -> Result<()> {
    tokens.expect(".param")?;
    let ty = VariableType::read(tokens)?;
    let (_, len) = declarator(tokens)?;
    let element_size = ty.size.ok_or_else(|| {
        Error::Unsupported(format!(
            "kernel `{}` takes a `{}`, which cannot be passed",
            kernel.name, ty.name
        ))
    })?;
    let align = ty.align.unwrap_or(1).max(element_size);
    let offset = u64::from(kernel.explicit_size()).next_multiple_of(align);
    let (offset, size) = checked_place(offset, element_size.saturating_mul(len.unwrap_or(1)))?;
    let is_pointer = ty.points_into.is_some() && size == 8;
    kernel.kernarg_align = kernel.kernarg_align.max(align as u32);
    kernel.args.push(Arg {
        offset,
        size,
        kind: if is_pointer {
            ArgKind::GlobalBuffer
        } else {
            ArgKind::ByValue
        },
        type_name: (len.is_none() && !is_pointer).then(|| ty.name.to_owned()),
        address_space: ty.points_into,
        ..Arg::default()
    });
    Ok(())
}

fn variables(tokens: &mut Tokens, writable: bool, listing: &mut Listing) -> Result<()> {
    let ty = VariableType::read(tokens)?;
    loop {
        let (name, len) = declarator(tokens)?;
        // Compilers put a `$` in the names of their own strings and tables.
        if let Some(size) = ty.size.filter(|_| len != Some(0) && !name.contains('$')) {
            listing.add_global(name, size.saturating_mul(len.unwrap_or(1)), writable);
        }
        loop {
            match tokens.any()? {
                "{" | "(" => tokens.close_group()?,
                "," => break,
                ";" => return Ok(()),
                _ => {}
            }
        }
    }
}

/// A name, and its number of elements if it is an array. An open length counts as 0.
fn declarator<'a>(tokens: &mut Tokens<'a>) -> Result<(&'a str, Option<u64>)> {
    let name = tokens.any()?;
    let mut len = None;
    while tokens.eat("[") {
        let dimension = if tokens.peek() == Some("]") {
            0
        } else {
            tokens.number()?
        };
        len = Some(dimension.saturating_mul(len.unwrap_or(1)));
        tokens.expect("]")?;
    }
    Ok((name, len))
}

/// The directives before the name of a parameter or a variable.
#[derive(Default)]
struct VariableType<'a> {
    name: &'a str,
    /// `None` for a texture, a sampler or a surface.
    size: Option<u64>,
    align: Option<u64>,
    points_into: Option<AddressSpace>,
}

impl<'a> VariableType<'a> {
    fn read(tokens: &mut Tokens<'a>) -> Result<Self> {
        let mut ty = Self::default();
        let mut lanes = 1;
        while tokens.peek().is_some_and(|token| token.starts_with('.')) {
            match tokens.any()? {
                ".align" => {
                    let align = tokens.number()?;
                    ensure!(
                        align.is_power_of_two() && align < 1 << 31,
                        "{align} is not an alignment"
                    );
                    // After `.ptr` it describes what is pointed to.
                    ty.align = ty.align.or(ty.points_into.is_none().then_some(align));
                }
                ".attribute" => tokens.expect("(").and_then(|()| tokens.close_group())?,
                ".ptr" => ty.points_into = Some(AddressSpace::Generic),
                ".global" => ty.points_into = Some(AddressSpace::Global),
                ".const" => ty.points_into = Some(AddressSpace::Constant),
                ".shared" => ty.points_into = Some(AddressSpace::Local),
                ".local" => ty.points_into = Some(AddressSpace::Private),
                ".v2" => lanes = 2,
                ".v4" => lanes = 4,
                name => ty.name = name,
            }
        }
        ty.size = scalar_size(ty.name).map(|size| size * lanes);
        Ok(ty)
    }
}

fn scalar_size(name: &str) -> Option<u64> {
    match name.trim_start_matches(['.', 'b', 's', 'u', 'f']) {
        "8" => Some(1),
        "16" => Some(2),
        "32" | "16x2" => Some(4),
        "64" => Some(8),
        "128" => Some(16),
        _ => None,
    }
}
