//! One compilation, over the C interface that hiprtc and NVRTC share but for its names.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr;

use super::{Compiled, Source, refusal};
use crate::{Error, Result, library};

pub(super) type Handle = *mut c_void;
pub(super) type Text = *const c_char;
/// A function's result code, of which 0 is success.
pub(super) type Status = Result<u32>;

/// What a program holds after compiling.
#[derive(Clone, Copy)]
pub(super) enum Product {
    Log,
    Image,
}

/// Each method is the C function of that name, and has its requirements.
pub(super) trait Interface {
    const NAME: &str;

    unsafe fn create(
        &self,
        program: &mut Handle,
        text: Text,
        name: Text,
        headers: &Texts,
        names: &Texts,
    ) -> Status;
    unsafe fn destroy(&self, program: &mut Handle) -> Status;
    unsafe fn add_name_expression(&self, program: Handle, expression: Text) -> Status;
    unsafe fn compile(&self, program: Handle, options: &Texts) -> Status;
    unsafe fn size(&self, program: Handle, product: Product, size: &mut usize) -> Status;
    unsafe fn get(&self, program: Handle, product: Product, buffer: *mut c_char) -> Status;
    unsafe fn lowered_name(&self, program: Handle, expression: Text, name: &mut Text) -> Status;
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

/// What a compiler adds to a [`Source`].
pub(super) struct Setup<'a> {
    pub target: &'a str,
    /// Comes before the source.
    pub prelude: &'a str,
    /// The source's own headers of these names win.
    pub headers: &'a [(&'a str, &'a str)],
    pub options: Vec<String>,
}

pub(super) fn compile<I: Interface>(
    interface: &I,
    source: &Source,
    mut setup: Setup,
) -> Result<Compiled> {
    if !source.has_option(&["-std", "--std"]) {
        setup.options.push("-std=c++17".to_owned());
    }
    let options = Texts::new(
        setup
            .options
            .iter()
            .chain(&source.options)
            .map(String::as_str),
    )?;
    let expressions = Texts::new(source.instances.iter().map(String::as_str))?;
    let program = Program::create(interface, source, &setup)?;
    for &expression in &expressions.pointers {
        // SAFETY: the program is live and not yet compiled, and the expression is a C string.
        check::<I>("AddNameExpression", unsafe {
            interface.add_name_expression(program.handle, expression)
        })?;
    }
    // SAFETY: the program is live, and options that would end the process were refused.
    let compiled = check::<I>("CompileProgram", unsafe {
        interface.compile(program.handle, &options)
    });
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
    let instances = source.instances.iter().zip(&expressions.pointers);
    let named = |(given, &expression): (&String, _)| {
        Some((given.clone(), program.mangled_name(expression)?))
    };
    Ok(Compiled {
        image: program.read(Product::Image)?,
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
    fn create(interface: &'a I, source: &Source, setup: &Setup) -> Result<Self> {
        let mut headers: Vec<_> = source
            .headers
            .iter()
            .map(|(name, text)| (&**name, &**text))
            .collect();
        let is_free = |(name, _): &&(&str, &str)| source.headers.iter().all(|(own, _)| own != name);
        headers.extend(setup.headers.iter().filter(is_free));
        let names = Texts::new(headers.iter().map(|(name, _)| *name))?;
        let headers = Texts::new(headers.iter().map(|(name, text)| labelled(name, text)))?;
        let main = Texts::new([setup.prelude.to_owned() + &labelled(&source.name, &source.text)])?;

        let (mut handle, text, name) = (ptr::null_mut(), main.pointers[0], c"kernel.hip".as_ptr());
        // SAFETY: all are C strings, which it copies, and there is a name for each header.
        check::<I>("CreateProgram", unsafe {
            interface.create(&mut handle, text, name, &headers, &names)
        })?;
        Ok(Self { interface, handle })
    }

    fn read(&self, product: Product) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program is live.
        check::<I>("GetCodeSize", unsafe {
            self.interface.size(self.handle, product, &mut size)
        })?;
        // Releases differ on whether the size counts a final NUL.
        let mut bytes = vec![0; size + 1];
        if size != 0 {
            // SAFETY: the buffer has more than the size that was asked for.
            check::<I>("GetCode", unsafe {
                self.interface
                    .get(self.handle, product, bytes.as_mut_ptr().cast())
            })?;
        }
        bytes.truncate(size);
        Ok(bytes)
    }

    fn mangled_name(&self, expression: Text) -> Option<String> {
        let mut name = ptr::null();
        // SAFETY: the program is live and compiled, and was given this expression.
        let status = unsafe {
            self.interface
                .lowered_name(self.handle, expression, &mut name)
        };
        status.ok().filter(|&code| code == 0)?;
        // SAFETY: the name is a C string that lives as long as the program.
        unsafe { library::copy_text(name) }
    }
}

impl<I: Interface> Drop for Program<'_, I> {
    fn drop(&mut self) {
        // SAFETY: the program is live, and given up here.
        _ = unsafe { self.interface.destroy(&mut self.handle) };
    }
}

fn check<I: Interface>(step: &str, status: Status) -> Result<()> {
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
