//! Deciding where an output comes from: prebuilt files, an earlier build, or the compiler.

use std::path::{self, Path, PathBuf};

use crate::discover::Compilers;
use crate::job::Job;
use crate::record::{Compiled, Store, Stored};
use crate::target::{GUESS, Targets};
use crate::variable::Variable;
use crate::{Build, Error, Mode, Result, compile, files, headers};

/// What a build wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// An offload bundle with a code object for each AMD target, if there was one.
    pub code_object: Option<PathBuf>,
    /// The PTX, if there was an NVIDIA target.
    pub ptx: Option<PathBuf>,
    /// Where the files came from.
    pub origin: Origin,
    /// The sources and the headers that they include, apart from the system's.
    pub inputs: Vec<PathBuf>,
    /// The compiler's warnings, and ours.
    pub warnings: Vec<String>,
}

/// Where an [`Output`] came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// The compiler ran.
    Compiled,
    /// An earlier build into the same folder was still current.
    Unchanged,
    /// The prebuilt files were copied.
    Prebuilt,
}

impl Build {
    /// Builds into the folder `out`, with relative paths starting at `base`, and prints nothing.
    ///
    /// This is for tools and tests. A build script calls [`compile`](Self::compile).
    ///
    /// # Errors
    /// Fails if an option is invalid, a source is missing or does not compile, or there is neither
    /// a compiler for each target nor a current prebuilt file.
    pub fn compile_in(&self, base: impl AsRef<Path>, out: impl AsRef<Path>) -> Result<Output> {
        self.validate()?;
        let absolute = |path: &Path| path::absolute(path).map_err(Error::io("find", path));
        let resolver = Resolver {
            build: self,
            base: absolute(base.as_ref())?,
            out: absolute(out.as_ref())?,
            targets: Targets::choose(&self.targets)?,
        };
        let mut output = resolver.resolve(self.mode.map_or_else(Mode::from_environment, Ok)?)?;
        if resolver.targets.is_guess {
            output.warnings.push(format!(
                "found no GPU, so `{}` is built for {GUESS} as a guess; name the targets in \
                 HIP_RT_TARGETS, or with `Build::targets`",
                self.name
            ));
        }
        Ok(output)
    }
}

struct Resolver<'a> {
    build: &'a Build,
    base: PathBuf,
    out: PathBuf,
    targets: Targets,
}

impl Resolver<'_> {
    fn resolve(&self, mode: Mode) -> Result<Output> {
        // `HIP_RT_BUILD` reaches every crate in a build, those without prebuilt files too.
        let Some(folder) = self
            .build
            .prebuilt
            .as_ref()
            .filter(|_| mode != Mode::Compile)
        else {
            return Ok(self.compile(None)?.1);
        };
        let prebuilt = Store {
            compress: true,
            ..self.store(self.base.join(folder), "")
        };
        match (mode, prebuilt.load()) {
            (Mode::Update, _) => {
                let (compiled, output) = self.compile(None)?;
                prebuilt.save(&compiled).map(|()| output)
            }
            (_, Stored::Current(files)) if self.missing_targets(&files).is_empty() => {
                self.adopt(&files, None)
            }
            (Mode::Prebuilt, Stored::Unrecorded(files)) => self.adopt(&files, None),
            (Mode::Prebuilt, stored) => Err(self.unusable(&stored, None)),
            (_, Stored::Current(files)) => self.extend(&files),
            (_, stored) => match self.compile(None) {
                Ok((_, output)) => Ok(output),
                Err(error) => self.fall_back(stored, error),
            },
        }
    }

    /// Compiles only the targets that current prebuilt files lack. ROCm's clang, for one, can add
    /// the local GPU but need not be able to make PTX.
    fn extend(&self, files: &Compiled) -> Result<Output> {
        match self.compile(Some(files)) {
            Err(Error::NoCompiler { target, .. }) => {
                let (name, present) = (&self.build.name, files.targets.join(", "));
                let warning = format!(
                    "no compiler can build `{name}` for {target}, so it will load only on {present}"
                );
                self.adopt(files, Some(warning))
            }
            result => Ok(result?.1),
        }
    }

    fn fall_back(&self, stored: Stored, error: Error) -> Result<Output> {
        let has_compiler = !matches!(error, Error::NoCompiler { .. });
        match stored {
            // Documentation runs no kernel, so old ones do no harm there.
            Stored::Stale(files) if Variable::DOCS_RS.get().is_some() => self.adopt(&files, None),
            _ if has_compiler => Err(error),
            Stored::Nothing => Err(error),
            Stored::Unrecorded(files) => self.adopt(&files, None),
            stored => Err(self.unusable(&stored, Some(error))),
        }
    }

    fn unusable(&self, stored: &Stored, cause: Option<Error>) -> Error {
        Error::Prebuilt {
            name: self.build.name.clone(),
            folder: self.build.prebuilt.clone().unwrap_or_default(),
            problem: match stored {
                Stored::Nothing => "are missing",
                Stored::Damaged => "are damaged",
                Stored::Current(_) => "lack a target",
                Stored::Stale(_) | Stored::Unrecorded(_) => "do not match the sources and options",
            },
            no_compiler: cause.map(Box::new),
        }
    }

    fn missing_targets(&self, files: &Compiled) -> Vec<String> {
        let mut names = self.targets.names();
        names.retain(|name| !files.targets.contains(name));
        names
    }

    /// `tools` describes the compilers, where a change of them should rebuild.
    fn store(&self, folder: PathBuf, tools: &str) -> Store<'_> {
        Store {
            folder,
            name: &self.build.name,
            base: &self.base,
            options: self.build.describe(&self.base) + tools,
            compress: false,
        }
    }

    fn adopt(&self, files: &Compiled, warning: Option<String>) -> Result<Output> {
        let store = self.store(self.out.clone(), "");
        store.save(files)?;
        Ok(self.output(&store, files, Origin::Prebuilt, Vec::from_iter(warning)))
    }

    fn compile(&self, prebuilt: Option<&Compiled>) -> Result<(Compiled, Output)> {
        for source in &self.build.files {
            files::read(&self.base.join(source))?;
        }
        let compilers = Compilers::find(&self.build.toolchains, &self.base)?;
        let tools = format!(
            "{compilers:?}{}{}",
            headers::fingerprint(),
            prebuilt.is_some()
        );
        let store = self.store(self.out.clone(), &tools);
        let (compiled, origin, warnings) = match store.load() {
            Stored::Current(files) if files.targets == self.targets.names() => {
                (files, Origin::Unchanged, store.load_warnings())
            }
            _ => {
                let job = Job::start(self.build, &self.base, &self.out)?;
                let (compiled, warnings) = compile::all_targets(
                    job,
                    &compilers,
                    &self.targets,
                    prebuilt.unwrap_or(&Compiled::default()),
                )?;
                store.save(&compiled)?;
                store.save_warnings(&warnings)?;
                (compiled, Origin::Compiled, warnings)
            }
        };
        let output = self.output(&store, &compiled, origin, warnings);
        Ok((compiled, output))
    }

    fn output(
        &self,
        store: &Store,
        files: &Compiled,
        origin: Origin,
        warnings: Vec<String>,
    ) -> Output {
        Output {
            code_object: files.code_object.as_ref().map(|_| store.path("co")),
            ptx: files.ptx.as_ref().map(|_| store.path("ptx")),
            origin,
            inputs: files.inputs.iter().map(|p| self.base.join(p)).collect(),
            warnings,
        }
    }
}
