//! An apt of our own, which unpacks packages of Debian's newer suites and never touches the system.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use hip_rt_testkit::toolchains;
use tempfile::TempDir;

use crate::process::{run, stdout};

/// A release of ROCm enters the first, moves along, and is gone once the next has followed it.
const SUITES: [&str; 3] = ["experimental", "sid", "forky"];

pub struct PrivateApt(TempDir);

/// A version of a package, and a suite that has it.
#[derive(Debug, PartialEq)]
pub struct Offer {
    pub version: String,
    pub suite: String,
}

impl PrivateApt {
    /// Fetches the suites' indexes, from the mirror that the system uses.
    pub fn new() -> Result<Self> {
        let apt = Self(tempfile::tempdir_in(toolchains::root())?);
        let folder = apt.0.path();
        for inner in ["lists/partial", "archives/partial", "empty"] {
            fs::create_dir_all(folder.join(inner))?;
        }
        // A mirror that caches serves these suites past their week of validity. Signatures and
        // hashes are checked all the same.
        let options =
            "signed-by=/usr/share/keyrings/debian-archive-keyring.gpg check-valid-until=no";
        let mirror = system_mirror()?;
        let sources = SUITES.map(|suite| format!("deb [{options}] {mirror} {suite} main\n"));
        fs::write(folder.join("sources.list"), sources.concat())?;
        fs::write(folder.join("status"), "")?;

        let (here, user) = (folder.display(), stdout(Command::new("id").arg("-un"))?);
        let settings = format!(
            r#"#clear APT::Update;
#clear APT::Default-Release;
#clear Acquire::IndexTargets::deb::DEP-11;
APT {{ Architectures {{ "amd64"; }}; Install-Recommends "false"; Sandbox::User "{user}"; }};
Acquire {{ Languages "none"; Retries "3"; }};
Dir::State "{here}" {{ status "{here}/status"; }};
Dir::Cache "{here}" {{ archives "archives"; pkgcache "index.bin"; }};
Dir::Etc {{
    sourcelist "{here}/sources.list"; sourceparts "{here}/empty";
    preferences "{here}/pins"; preferencesparts "{here}/empty";
}};
"#,
            user = user.trim()
        );
        fs::write(folder.join("apt.conf"), settings)?;
        // A suite that the mirror lacks costs only the releases that no other has.
        if let Err(error) = run(apt.command("apt-get").args(["-qq", "update"])) {
            println!("some of Debian's indexes are missing: {error:#}");
        }
        Ok(apt)
    }

    /// The newest version of `package` that belongs to `release`, such as `6.4` or `7`.
    pub fn offer(&self, package: &str, release: &str) -> Result<Offer> {
        let table = stdout(self.command("apt-cache").args(["madison", package]))?;
        first_offer(&table, release)
            .with_context(|| format!("none of Debian's {} has it", SUITES.join(", ")))
    }

    /// Unpacks `packages` into `root`, with all that they need but the C and GCC runtimes, of
    /// which a process can hold only the system's. ROCm's own packages come from `suite`.
    pub fn unpack(&self, packages: &[&str], suite: &str, root: &Path) -> Result<()> {
        let pin = format!(
            "Package: src:roc* src:hip* src:rccl\nPin: release {suite}\nPin-Priority: 990\n"
        );
        fs::write(self.0.path().join("pins"), pin)?;
        let download = ["-qq", "install", "--download-only"];
        run(self.command("apt-get").args(download).args(packages))?;
        for entry in fs::read_dir(self.0.path().join("archives"))? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if !name.ends_with(".deb") {
                continue;
            }
            if !["libc6", "libc-", "libgcc-s"]
                .iter()
                .any(|own| name.starts_with(own))
            {
                run(Command::new("dpkg-deb")
                    .arg("-x")
                    .arg(entry.path())
                    .arg(root))?;
            }
            fs::remove_file(entry.path())?;
        }
        Ok(())
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.arg("-c").arg(self.0.path().join("apt.conf"));
        command
    }
}

fn system_mirror() -> Result<String> {
    let mut apt = Command::new("apt-get");
    apt.args(["indextargets", "--no-release-info"]);
    let sources = stdout(apt.args(["--format", "$(RELEASE) $(REPO_URI)"]))?;
    (sources.lines().filter_map(|line| line.split_once(' ')))
        .find(|(suite, _)| ["bookworm", "stable", "oldstable", "oldoldstable"].contains(suite))
        .map(|(_, mirror)| mirror.to_owned())
        .context("apt has no source for Debian 12")
}

/// `table` is what `apt-cache madison` prints, newest first.
fn first_offer(table: &str, release: &str) -> Option<Offer> {
    table.lines().find_map(|line| {
        let [_, "|", version, "|", _, place, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        version
            .starts_with(&format!("{release}."))
            .then_some(Offer {
                version: version.to_owned(),
                suite: place.split('/').next()?.to_owned(),
            })
    })
}

#[test]
fn a_release_is_taken_from_whichever_suite_has_its_newest_version() {
    let table = "libamdhip64-dev | 70.1.0-1 | file:/mirror experimental/main amd64 Packages\n\
                 libamdhip64-dev | 7.2.4-1 | file:/mirror sid/main amd64 Packages\n\
                 libamdhip64-dev | 7.1.0-3 | file:/mirror forky/main amd64 Packages\n";
    let offer = first_offer(table, "7").unwrap();
    assert_eq!((&*offer.version, &*offer.suite), ("7.2.4-1", "sid"));
    assert_eq!(first_offer(table, "6.4"), None);
}
