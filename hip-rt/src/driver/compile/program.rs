//! One compilation, over the C interface that hiprtc and NVRTC share but for its names.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr;

use hip_rt_toolkit::headers::{Header, configures_headers, macro_name, shielded};

use super::surroundings::Surroundings;
use super::{Compiled, Output, Source, refusal};
use crate::base::library;
use crate::types::{Error, Result};

pub(super) type Handle = *mut c_void;
pub(super) type Text = *const c_char;
/// A function's result code, of which 0 is success.
pub(super) type Status = Result<u32>;

/// What a program holds after compiling.
#[derive(Clone, Copy)]
pub(super) enum Product {
    Log,
    Image(Output),
}

/// A C function with its arguments, but for the program.
pub(super) enum Call<'a> {
    Create {
        text: Text,
        name: Text,
        headers: &'a Texts,
        names: &'a Texts,
    },
    Destroy,
    AddNameExpression(Text),
    Compile(&'a Texts),
    Size(Product, &'a mut usize),
    Get(Product, *mut c_char),
    LoweredName(Text, &'a mut Text),
}

pub(super) trait Interface {
    const NAME: &str;
    /// Without it, definitions reach those of our headers that only the source includes.
    const HAS_PUSH_MACRO: bool;

    /// Only creating and destroying change `program`.
    ///
    /// # Safety
    /// The call must meet the C function's requirements.
    unsafe fn call(&self, program: &mut Handle, call: Call<'_>) -> Status;
}

/// An array of C strings.
pub(super) struct Texts {
    pointers: Vec<Text>,
    _owners: Vec<CString>,
}

impl Texts {
    fn new(texts: impl IntoIterator<Item: Into<Vec<u8>>>) -> Result<Self> {
        let owners: Result<Vec<_>, _> = texts.into_iter().map(CString::new).collect();
        let owners = owners.map_err(|_| {
            refusal("the source or an option has a NUL in it; save sources as UTF-8")
        })?;
        let pointers = owners.iter().map(|text| text.as_ptr()).collect();
        Ok(Self {
            pointers,
            _owners: owners,
        })
    }

    pub fn count(&self) -> c_int {
        self.pointers.len().try_into().unwrap_or(c_int::MAX)
    }

    /// Older headers leave out the `const`, but no release writes to the array.
    pub fn start(&self) -> *mut Text {
        self.pointers.as_ptr().cast_mut()
    }
}

/// How a compiler is to build a [`Source`].
pub(super) struct Setup<'a> {
    pub target: &'a str,
    pub output: Output,
    pub options: Vec<String>,
}

/// Compiles in `usual`, and if that fails in `bare`: what we add to a compiler's own headers may
/// clash with a source that makes up for them itself. The error is that of `usual`.
pub(super) fn compile_in_either<I: Interface>(
    interface: &I,
    source: &Source,
    setup: &Setup,
    [usual, bare]: [&Surroundings; 2],
) -> Result<Compiled> {
    compile(interface, source, setup, usual).or_else(|error| match error {
        Error::Compile { .. } => compile(interface, source, setup, bare).or(Err(error)),
        _ => Err(error),
    })
}

pub(super) fn compile<I: Interface>(
    interface: &I,
    source: &Source,
    setup: &Setup,
    surroundings: &Surroundings,
) -> Result<Compiled> {
    let mut options = setup.options.clone();
    if !source.has_option(&["-std", "--std"]) {
        options.push("-std=c++17".to_owned());
    }
    // An option would also rewrite the compiler's own header, which has templates of `T`.
    let mut prelude = surroundings.prelude.clone();
    for (name, value) in &source.definitions {
        if configures_headers(name) {
            options.push(format!("-D{name}={value}"));
        } else {
            let (bare, value) = (macro_name(name), value.lines().next().unwrap_or_default());
            prelude += &format!("#undef {bare}\n#define {name} {value}\n\n");
        }
    }
    let options = Texts::new(options.iter().chain(&source.options).map(String::as_str))?;
    let expressions = Texts::new(source.instances.iter().map(String::as_str))?;
    let mut program = Program::create(interface, source, &prelude, &surroundings.headers)?;
    for &expression in &expressions.pointers {
        // SAFETY: the program is live and not yet compiled, and the expression is a C string.
        unsafe { program.call("AddNameExpression", Call::AddNameExpression(expression)) }?;
    }
    // SAFETY: the program is live, and options that would end the process were refused.
    let compiled = unsafe { program.call("CompileProgram", Call::Compile(&options)) };
    let log = library::text_in(&program.read(Product::Log)?)
        .trim_end()
        .to_owned();
    if let Err(error) = compiled {
        let log = if log.is_empty() {
            error.to_string()
        } else {
            log
        };
        return Err(Error::Compile {
            target: setup.target.to_owned(),
            log,
        });
    }
    let image = program.read(Product::Image(setup.output))?;
    let instances = source.instances.iter().zip(&expressions.pointers);
    let named = |(given, &expression): (&String, _)| {
        Some((given.clone(), program.mangled_name(expression)?))
    };
    Ok(Compiled {
        image,
        log,
        instances: instances.filter_map(named).collect(),
        is_from_cache: false,
    })
}

struct Program<'a, I: Interface> {
    interface: &'a I,
    handle: Handle,
}

impl<'a, I: Interface> Program<'a, I> {
    fn create(interface: &'a I, source: &Source, prelude: &str, ours: &[Header]) -> Result<Self> {
        let definitions = source.definitions.iter().filter(|_| I::HAS_PUSH_MACRO);
        let defined = || definitions.clone().map(|(name, _)| &**name);
        let theirs = (source.headers.iter()).map(|(name, text)| (&**name, labelled(name, text)));
        let ours = (ours.iter().filter(|(name, _)| !source.has_header(name)))
            .map(|&(name, text)| (name, shielded(&labelled(name, text), defined())));
        let (names, headers): (Vec<_>, Vec<_>) = theirs.chain(ours).unzip();
        let (names, headers) = (Texts::new(names)?, Texts::new(headers)?);
        let main = Texts::new([prelude.to_owned() + &labelled(&source.name, &source.text)])?;

        let create = Call::Create {
            text: main.pointers[0],
            name: c"kernel.hip".as_ptr(),
            headers: &headers,
            names: &names,
        };
        let mut program = Self {
            interface,
            handle: ptr::null_mut(),
        };
        // SAFETY: all are C strings, which it copies, and there is a name for each header.
        unsafe { program.call("CreateProgram", create) }?;
        Ok(program)
    }

    /// # Safety
    /// As for [`Interface::call`].
    unsafe fn call(&mut self, step: &str, call: Call<'_>) -> Result<()> {
        // SAFETY: passed on to the caller.
        check::<I>(step, unsafe { self.interface.call(&mut self.handle, call) })
    }

    fn read(&mut self, product: Product) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program is live.
        unsafe { self.call("GetCodeSize", Call::Size(product, &mut size)) }?;
        // Releases differ on whether the size counts a final NUL.
        let mut bytes = vec![0; size + 1];
        if size != 0 {
            // SAFETY: the buffer has more than the size that was asked for.
            unsafe { self.call("GetCode", Call::Get(product, bytes.as_mut_ptr().cast())) }?;
        }
        bytes.truncate(size);
        Ok(bytes)
    }

    fn mangled_name(&mut self, expression: Text) -> Option<String> {
        let mut name = ptr::null();
        // SAFETY: the program is live and compiled, and was given this expression.
        unsafe { self.call("GetLoweredName", Call::LoweredName(expression, &mut name)) }.ok()?;
        // SAFETY: the name is a C string that lives as long as the program.
        unsafe { library::copy_text(name) }
    }
}

impl<I: Interface> Drop for Program<'_, I> {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: the program is live, and given up here.
            _ = unsafe { self.call("DestroyProgram", Call::Destroy) };
        }
    }
}

pub(super) fn check<I: Interface>(step: &str, status: Status) -> Result<()> {
    match status? {
        0 => Ok(()),
        code => Err(refusal(format_args!(
            "{} failed with error {code} in `{step}`",
            I::NAME
        ))),
    }
}

/// Has messages show `name`, not a temporary file. It also keeps a file from being empty, which
/// crashes hiprtc.
fn labelled(name: &str, text: &str) -> String {
    let name = name
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace(char::is_control, " ");
    format!(
        "#line 1 \"{name}\"\n{}\n",
        text.trim_start_matches('\u{feff}')
    )
}
