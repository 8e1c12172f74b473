//! Loads code objects, which libamdhip64 has already taken out of their bundles.

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::{CStr, c_char, c_void};
use std::slice;
use std::sync::OnceLock;

use hip_rt_codeobj::{CodeObject, SymbolKind};
use hip_rt_emu::Module;
use hip_rt_testkit::standin::Event;

use crate::abi::{Answer, Out, Status, UserData, complain, give, iterate, reply};
use crate::agent::Agent;
use crate::memory::{self, EMULATOR, Region};
use crate::pool::Pool;
use crate::{blit, observe};

/// What an `hsa_code_object_reader_t` points to.
struct Reader(Vec<u8>);

/// What an `hsa_executable_t` points to. libamdhip64 loads one code object into each.
#[derive(Default)]
struct Executable(OnceLock<Loaded>);

struct Loaded {
    module: Module,
    symbols: BTreeMap<String, Symbol>,
}

/// What an `hsa_executable_symbol_t` points to.
struct Symbol {
    name: String,
    address: u64,
    size: u64,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Variable,
    Kernel { dynamic_stack: bool },
}

impl Loaded {
    fn new(agent: Agent, image: &[u8]) -> Result<Self, Box<dyn Error>> {
        let device = agent.device().ok_or("the agent is not a GPU")?;
        let code = CodeObject::parse(image)?;
        let layout = code.layout().ok_or("it is not an AMD code object")?;
        let module = EMULATOR.load(&device.gpu, &code)?;
        let base = module.base();

        let variables = (layout.symbols.iter())
            .filter(|symbol| symbol.kind == SymbolKind::Object)
            .map(|symbol| (&symbol.name, symbol.address, symbol.size, Kind::Variable));
        // A kernel's descriptor is an object too, and replaces the entry that it has as such.
        let kernels = (code.kernels().iter().chain(code.unusable_kernels())).map(|kernel| {
            let dynamic_stack = kernel.uses_dynamic_stack;
            let kind = Kind::Kernel { dynamic_stack };
            (&kernel.symbol, kernel.descriptor_address, 0, kind)
        });
        let mut symbols = BTreeMap::new();
        for (name, address, size, kind) in variables.chain(kernels) {
            let symbol = Symbol {
                name: name.clone(),
                address: base.wrapping_add(address),
                size,
                kind,
            };
            symbols.insert(name.clone(), symbol);
        }

        let region = Region {
            size: layout.size(),
            pool: Pool::of(agent),
            pinned: None,
        };
        memory::remember(base, region);
        if !code.kernels().iter().any(|kernel| blit::is_blit(kernel)) {
            observe::record(|| Event::Load {
                device: device.ordinal,
                image: image.to_vec(),
            });
        }
        Ok(Self { module, symbols })
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        memory::forget(self.module.base());
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_code_object_reader_create_from_memory(
    image: *const u8,
    size: usize,
    out: Out<Box<Reader>>,
) -> Status {
    if image.is_null() {
        return Status::INVALID_ARGUMENT;
    }
    // SAFETY: HSA's caller provides `size` bytes.
    let image = unsafe { slice::from_raw_parts(image, size) };
    give(out, Box::new(Reader(image.to_vec())))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_reader_destroy(_dropped: Option<Box<Reader>>) -> Status {
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_create_alt(
    _profile: u32,
    _rounding: u32,
    _options: *const c_char,
    out: Out<Box<Executable>>,
) -> Status {
    give(out, Box::default())
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_destroy(_dropped: Option<Box<Executable>>) -> Status {
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_load_agent_code_object(
    executable: &Executable,
    agent: Agent,
    reader: &Reader,
    _options: *const c_char,
    _loaded: *mut c_void,
) -> Status {
    let outcome = Loaded::new(agent, &reader.0).and_then(|loaded| {
        (executable.0.set(loaded)).map_err(|_| "its executable already has one".into())
    });
    match outcome {
        Ok(()) => Status::SUCCESS,
        Err(error) => {
            complain(format_args!("refused a code object: {error}"));
            Status::INVALID_CODE_OBJECT
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_executable_get_symbol_by_name<'a>(
    executable: &'a Executable,
    name: *const c_char,
    _agent: *const Agent,
    out: Out<&'a Symbol>,
) -> Status {
    // SAFETY: HSA's caller provides a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    let symbol = (executable.0.get()).and_then(|loaded| loaded.symbols.get(&*name));
    symbol.map_or(Status::INVALID_SYMBOL_NAME, |symbol| give(out, symbol))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_iterate_symbols(
    executable: &Executable,
    visit: extern "C" fn(&Executable, &Symbol, UserData) -> Status,
    data: UserData,
) -> Status {
    let symbols = (executable.0.get().into_iter()).flat_map(|loaded| loaded.symbols.values());
    iterate(symbols, |symbol| visit(executable, symbol, data))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_executable_symbol_get_info(
    symbol: &Symbol,
    attribute: u32,
    out: *mut u8,
) -> Status {
    const TYPE: u32 = 0;
    const NAME_LENGTH: u32 = 1;
    const NAME: u32 = 2;
    const VARIABLE_SIZE: u32 = 9;
    const VARIABLE_IS_CONST: u32 = 10;
    const KERNEL_DYNAMIC_CALLSTACK: u32 = 15;
    const VARIABLE_ADDRESS: u32 = 21;
    const KERNEL_OBJECT: u32 = 22;

    let answer = match (attribute, symbol.kind) {
        (TYPE, Kind::Variable) => Some(Answer::of(0u32)),
        (TYPE, Kind::Kernel { .. }) => Some(Answer::of(1u32)),
        (NAME_LENGTH, _) => Some(Answer::of(symbol.name.len() as u32)),
        (NAME, _) => Some(Answer::bytes(symbol.name.as_bytes())),
        (VARIABLE_ADDRESS | KERNEL_OBJECT, _) => Some(Answer::of(symbol.address)),
        (VARIABLE_SIZE, _) => Some(Answer::of(symbol.size as u32)),
        (VARIABLE_IS_CONST, _) => Some(Answer::of(false)),
        (KERNEL_DYNAMIC_CALLSTACK, Kind::Kernel { dynamic_stack }) => {
            Some(Answer::of(dynamic_stack))
        }
        _ => None,
    };
    // SAFETY: HSA's caller provides room for the attribute.
    unsafe { reply("symbol", attribute, answer, out) }
}
