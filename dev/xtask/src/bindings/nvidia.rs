//! The part of CUDA's driver API, and of NVRTC, that hip-rt's source names.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bindgen::{Builder, CodegenConfig, EnumVariation};
use hip_rt_testkit::{repository, toolchains};

struct Library {
    header: &'static str,
    /// The file or folder that uses it.
    user: &'static str,
    output: &'static str,
    /// What the names in the header start with.
    prefixes: &'static [&'static str],
    /// The type of a pointer to an opaque struct.
    handle: &'static str,
}

const LIBRARIES: [Library; 2] = [
    Library {
        header: "cuda.h",
        user: "hip-rt/src/driver/cuda",
        output: "hip-rt/src/driver/cuda/generated/cuda.rs",
        prefixes: &["cu", "CU"],
        handle: "usize",
    },
    Library {
        header: "nvrtc.h",
        user: "hip-rt/src/driver/compile/nvrtc.rs",
        output: "hip-rt/src/driver/compile/generated/nvrtc.rs",
        prefixes: &["nvrtc", "NVRTC_"],
        handle: "*mut ffi::c_void",
    },
];

/// Each file, by its path from the root, with its code.
pub fn files() -> Result<Vec<(&'static str, String)>> {
    let file = |library: &Library| Ok((library.output, library.code()?));
    LIBRARIES.iter().map(file).collect()
}

impl Library {
    fn code(&self) -> Result<String> {
        let used = self.used_names()?;
        let pattern = Vec::from_iter(used.iter().map(String::as_str)).join("|");
        let generate = |pattern: &str, config| {
            let builder = self.builder()?.with_codegen_config(config);
            Ok::<_, anyhow::Error>(builder.allowlist_item(pattern).generate()?.to_string())
        };
        // Bindgen takes an enum whole or not at all, so the constants are chosen apart.
        let everything = generate("(CU|nvrtc).*", CodegenConfig::TYPES | CodegenConfig::VARS)?;
        let constants = items(&everything).filter_map(|item| constant(&item, &used));
        let code = generate(&pattern, CodegenConfig::TYPES | CodegenConfig::FUNCTIONS)?;
        let (types, functions) = super::split_functions(&code)?;
        let functions = functions.replace("pub fn ", "fn ");
        Ok(format!(
            "use core::ffi;\n\n{}\n{}\nfunctions! {{\n    pub struct Api;\n\n{functions}",
            String::from_iter(constants),
            self.with_plain_handles(types)
        ))
    }

    fn builder(&self) -> Result<Builder> {
        let header = toolchains::cuda().join("include").join(self.header);
        ensure!(
            header.is_file(),
            "{} is missing; run `cargo xtask setup`",
            header.display()
        );
        Ok(super::common_builder()
            .header(header.to_string_lossy())
            // Declares every symbol under the name that the driver exports, the older ones too.
            // Otherwise macros would turn `cuMemAdvise` into its newest version.
            .clang_arg("-D__CUDA_API_VERSION_INTERNAL")
            .default_enum_style(EnumVariation::Consts)
            .derive_debug(false)
            .derive_default(true))
    }

    /// The words of the user's code, outside comments, that could be the header's.
    fn used_names(&self) -> Result<BTreeSet<String>> {
        let source = read_all(&repository().join(self.user))?;
        let code = source.lines().filter_map(|line| line.split("//").next());
        let words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let is_foreign = |word: &&str| self.prefixes.iter().any(|start| word.starts_with(start));
        Ok(words.filter(is_foreign).map(str::to_owned).collect())
    }

    /// The types without their constants, and with [`Self::handle`] for each opaque struct.
    fn with_plain_handles(&self, types: &str) -> String {
        let (opaque, rest): (Vec<_>, Vec<_>) = items(types)
            .filter(|item| !item.starts_with("pub const "))
            .partition(|item| item.contains("_unused: [u8; 0]"));
        let names = opaque.iter().filter_map(|item| {
            let (_, rest) = item.split_once("pub struct ")?;
            rest.split(' ').next()
        });
        names.fold(rest.concat(), |code, name| {
            code.replace(&format!("*mut {name};"), &format!("{};", self.handle))
        })
    }
}

/// A file, or the files directly in a folder.
fn read_all(path: &Path) -> Result<String> {
    if path.is_file() {
        return Ok(fs::read_to_string(path)?);
    }
    let entries = fs::read_dir(path).with_context(|| format!("no {}", path.display()))?;
    let paths = entries.flatten().map(|entry| entry.path());
    let files = paths.filter(|path| path.is_file());
    files.map(|file| read_all(&file)).collect()
}

/// The top-level items of formatted code.
fn items(code: &str) -> impl Iterator<Item = String> {
    let mut lines = code.split_inclusive('\n');
    std::iter::from_fn(move || {
        let mut item = lines.next()?.to_owned();
        let is_block = |item: &str| item.contains("{\n");
        while !item.ends_with(if is_block(&item) { "\n}\n" } else { ";\n" }) {
            item += lines.next()?;
        }
        Some(item)
    })
}

/// A constant that is used, as a `u32`, which is what each enum and each set of flags is.
fn constant(item: &str, used: &BTreeSet<String>) -> Option<String> {
    let (name, rest) = item.strip_prefix("pub const ")?.split_once(':')?;
    let value = rest.split_once('=')?.1.trim();
    (used.contains(name)).then(|| format!("pub const {name}: u32 = {value}\n"))
}
