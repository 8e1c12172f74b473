//! The command line.

use std::{env, process};

use anyhow::{Context, Result, bail, ensure};

const USAGE: &str = "\
  -s, --arraysize N    elements in each array (65536; 33554432 is usual on a GPU)
  -n, --numtimes N     rounds, at least 2 (10; 100 is usual)
  --float              use f32, not f64
  --only NAME          Copy, Mul, Add, Triad, Dot, Nstream, All or Classic (all but Nstream)
  --order NAME         Classic, or Isolated to finish each kernel's rounds before the next
  --device N           the device to use
  --list               list the devices
  --csv                print CSV
  --silence-errors     succeed even if validation fails
  --megabytes, --gigabytes, --terabytes, --mibibytes, --gibibytes, --tebibytes";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kernel {
    Copy,
    Mul,
    Add,
    Triad,
    Dot,
    Nstream,
}

impl Kernel {
    const ALL: [Self; 6] = [
        Self::Copy,
        Self::Mul,
        Self::Add,
        Self::Triad,
        Self::Dot,
        Self::Nstream,
    ];

    pub fn arrays_moved(self) -> usize {
        match self {
            Self::Copy | Self::Mul | Self::Dot => 2,
            Self::Add | Self::Triad => 3,
            Self::Nstream => 4,
        }
    }

    fn named(name: &str) -> Result<Vec<Self>> {
        let one = Self::ALL.into_iter().find(|k| format!("{k:?}") == name);
        Ok(match name {
            "All" => Self::ALL.to_vec(),
            "Classic" => Self::ALL[..5].to_vec(),
            _ => vec![one.with_context(|| format!("no kernel is named `{name}`; see --help"))?],
        })
    }
}

pub struct Options {
    pub size: usize,
    pub rounds: u32,
    pub float: bool,
    pub kernels: Vec<Kernel>,
    pub isolated: bool,
    pub device: usize,
    pub list: bool,
    pub csv: bool,
    pub silence_errors: bool,
    /// A name, and how many bytes that is.
    pub unit: (&'static str, u64),
}

impl Options {
    pub fn parse() -> Result<Self> {
        let mut options = Self {
            size: 1 << 16,
            rounds: 10,
            float: false,
            kernels: Kernel::named("Classic")?,
            isolated: false,
            device: 0,
            list: false,
            csv: false,
            silence_errors: false,
            unit: ("MB", 1_000_000),
        };
        let mut words = (env::args_os().skip(1)).map(|word| word.to_string_lossy().into_owned());
        while let Some(flag) = words.next() {
            let set = options.set(&flag, || words.next().context("it needs a value"));
            set.with_context(|| format!("bad option `{flag}`"))?;
        }
        ensure!(options.size > 0, "--arraysize is at least 1");
        ensure!(options.rounds >= 2, "--numtimes is at least 2");
        Ok(options)
    }

    fn set(&mut self, flag: &str, value: impl FnOnce() -> Result<String>) -> Result<()> {
        match flag {
            "-s" | "--arraysize" => self.size = value()?.parse()?,
            "-n" | "--numtimes" => self.rounds = value()?.parse()?,
            "--float" => self.float = true,
            "--only" => self.kernels = Kernel::named(&value()?)?,
            "--order" => match value()?.as_str() {
                "Classic" => self.isolated = false,
                "Isolated" => self.isolated = true,
                _ => bail!("choose Classic or Isolated"),
            },
            "--device" => self.device = value()?.parse()?,
            "--list" => self.list = true,
            "--csv" => self.csv = true,
            "--silence-errors" => self.silence_errors = true,
            "--megabytes" => self.unit = ("MB", 1_000_000),
            "--gigabytes" => self.unit = ("GB", 1_000_000_000),
            "--terabytes" => self.unit = ("TB", 1_000_000_000_000),
            "--mibibytes" => self.unit = ("MiB", 1 << 20),
            "--gibibytes" => self.unit = ("GiB", 1 << 30),
            "--tebibytes" => self.unit = ("TiB", 1 << 40),
            "-h" | "--help" => {
                println!("Options:\n  {USAGE}");
                process::exit(0)
            }
            _ => bail!("the options are:\n  {USAGE}"),
        }
        Ok(())
    }
}
