use std::io;
use std::path::{Path, PathBuf};

/// The result of building kernels.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why kernels could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option or a variable has a value that cannot work.
    #[error("{0}")]
    Options(String),

    /// A file could not be read or written, or a program could not be started.
    #[error("cannot {action} `{}`: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was being done, such as "read".
        action: &'static str,
        /// The file or program.
        path: PathBuf,
        /// The system's error.
        source: io::Error,
    },

    /// The compiler rejected the source.
    #[error("compiling for {target} failed:\n\n{log}\nthe command was: {command}")]
    #[non_exhaustive]
    Compile {
        /// The target that was being built.
        target: String,
        /// The compiler's messages, unchanged, and then a note if it lacked HIP's own headers.
        log: String,
        /// The command that failed.
        command: String,
    },

    /// No compiler on this machine can build for a target.
    #[error(
        "no compiler can build for {target}{}\ninstall ROCm, or a recent clang with lld, or name \
         one in HIP_RT_COMPILER; `Build::prebuilt` serves machines that have none",
        list(tried)
    )]
    #[non_exhaustive]
    NoCompiler {
        /// The target that was asked for.
        target: String,
        /// Each compiler that was found, and why it would not do.
        tried: Vec<String>,
    },

    /// Prebuilt files are needed, but are missing, damaged or older than the sources.
    #[error(
        "the prebuilt files of `{name}` in `{}` {problem}; build once with HIP_RT_BUILD=update on \
         a machine that has hipcc or clang{}",
        folder.display(),
        no_compiler.as_ref().map(|cause| format!("\nhere, {cause}")).unwrap_or_default()
    )]
    #[non_exhaustive]
    Prebuilt {
        /// The name of the output.
        name: String,
        /// The folder given to [`Build::prebuilt`](crate::Build::prebuilt).
        folder: PathBuf,
        /// What is wrong with them.
        problem: &'static str,
        /// Why they could not be built afresh, if that was tried.
        no_compiler: Option<Box<Error>>,
    },
}

impl Error {
    /// For `map_err`: an I/O error while doing `action` to `path`.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io {
            action,
            path: path.to_owned(),
            source,
        }
    }
}

fn list(tried: &[String]) -> String {
    if tried.is_empty() {
        return ": found no hipcc or clang".to_owned();
    }
    format!(":\n  {}", tried.join("\n  "))
}
