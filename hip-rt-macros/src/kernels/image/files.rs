//! Finds the files that `image` and `built` name.

use std::env;
use std::path::{Path, PathBuf};

use hip_rt_codeobj::{Image, Program};
use syn::LitStr;

use crate::errors::refuse;
use crate::kernels::tree::Source;

/// What hip-rt-build writes for one name, in `$OUT_DIR/hip-rt`.
const BUILT_EXTENSIONS: [&str; 2] = ["co", "ptx"];

pub struct File<'a> {
    /// What messages call it.
    pub name: String,
    /// Absolute, since `include_bytes!` would start from the source file.
    pub path: String,
    literal: &'a LitStr,
}

pub fn locate(source: &Source) -> syn::Result<Vec<File<'_>>> {
    match source {
        Source::Images(literals) => {
            let manifest = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
            let file =
                |literal| File::new(literal, &Path::new(&manifest).join(LitStr::value(literal)));
            literals.iter().map(file).collect()
        }
        Source::Built(literal) => {
            let name = literal.value();
            let remedy = format!("build it in build.rs with `hip_rt_build::Build::new({name:?})`");
            let Some(out) = env::var_os("OUT_DIR").map(PathBuf::from) else {
                return refuse(
                    literal,
                    format!("this package has no build script; {remedy}"),
                );
            };
            let paths = BUILT_EXTENSIONS
                .map(|extension| out.join("hip-rt").join(format!("{name}.{extension}")));
            if !paths.iter().any(|path| path.exists()) {
                return refuse(
                    literal,
                    format!("the build script made no `{name}`; {remedy}"),
                );
            }
            paths
                .iter()
                .filter(|path| path.exists())
                .map(|path| File::new(literal, path))
                .collect()
        }
    }
}

impl<'a> File<'a> {
    fn new(literal: &'a LitStr, path: &Path) -> syn::Result<Self> {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let Some(text) = path.to_str() else {
            let message = format!(
                "`{}` is not Unicode, so it cannot be embedded",
                path.display()
            );
            return refuse(literal, message);
        };
        Ok(Self {
            name: path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            path: text.to_owned(),
            literal,
        })
    }

    /// The code for each target.
    pub fn read(&self) -> syn::Result<Vec<Program>> {
        let programs = Image::open(&self.path).and_then(|image| image.programs());
        programs.or_else(|error| match error {
            hip_rt_codeobj::Error::Io { .. } => refuse(
                self.literal,
                format!(
                    "{error}\na relative path starts from the folder of the crate's Cargo.toml"
                ),
            ),
            _ => refuse(self.literal, format!("cannot use {}: {error}", self.name)),
        })
    }
}
