//! The whole suite again, on the devices of a server.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use hip_rt_testkit::{Stack, program_or_skip, rerun, skip};

const SERVER: &str = env!("CARGO_BIN_EXE_serve");
const EMULATED: &str = "HIP_RT_BACKEND=emulator HIP_RT_EMULATOR=gfx90a,gfx90a";

/// A run that was pointed at one backend stays there.
fn is_rerun() -> bool {
    env::var_os("HIP_RT_BACKEND").is_some()
}

fn quoted(text: impl AsRef<Path>) -> String {
    format!(
        "'{}'",
        text.as_ref().display().to_string().replace('\'', r"'\''")
    )
}

fn run_suite(remote: &str) {
    rerun("a server", &["--test-threads=1"], |command| {
        command
            .env("HIP_RT_BACKEND", "remote")
            .env("HIP_RT_REMOTE", remote);
    });
}

#[test]
fn suite_passes_over_ssh_on_the_emulator() {
    if is_rerun() {
        return;
    }
    let server = format!("env {EMULATED} {}", quoted(SERVER));
    let folder = tempfile::tempdir().unwrap();
    match Sshd::start(folder.path()) {
        Some(sshd) => run_suite(&format!("{} {}", sshd.ssh, quoted(server))),
        None => run_suite(&server),
    }
}

#[test]
fn suite_passes_through_pipes_on_libamdhip64() {
    let Some(stack) = (!is_rerun()).then(Stack::newest_or_skip).flatten() else {
        return;
    };
    let mut server = Command::new(SERVER);
    let settings = stack.configure(&mut server, "gfx90a,gfx90a").get_envs();
    let settings = settings
        .filter_map(|(name, value)| Some(format!("{}={} ", name.display(), quoted(value?))));
    run_suite(&(settings.collect::<String>() + &quoted(SERVER)));
}

/// An OpenSSH server on loopback, which takes one key that was made for it.
struct Sshd {
    process: Child,
    /// The command that logs in.
    ssh: String,
}

impl Sshd {
    fn start(folder: &Path) -> Option<Self> {
        let (ssh, keygen) = (program_or_skip("ssh")?, program_or_skip("ssh-keygen")?);
        let sshd = Path::new("/usr/sbin/sshd");
        if !sshd.exists() {
            skip("sshd is not installed, so the server is reached through pipes");
            return None;
        }
        for key in ["host", "user"] {
            let made = Command::new(&keygen)
                .args(["-q", "-t", "ed25519", "-N", "", "-f"])
                .arg(folder.join(key))
                .status();
            assert!(made.unwrap().success());
        }
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .unwrap()
            .local_addr()
            .unwrap();
        let (host, port, here) = (address.ip(), address.port(), folder.display());
        let host_key = fs::read_to_string(folder.join("host.pub")).unwrap();
        fs::write(folder.join("known"), format!("[{host}]:{port} {host_key}")).unwrap();
        let server_settings = format!(
            "ListenAddress {address}\nHostKey \"{here}/host\"\nAuthorizedKeysFile \"{here}/user.pub\"\n\
             AuthenticationMethods publickey\nStrictModes no\nPidFile none\nDisableForwarding yes\n"
        );
        let client_settings = format!(
            "HostName {host}\nPort {port}\nIdentityFile \"{here}/user\"\nIdentitiesOnly yes\n\
             UserKnownHostsFile \"{here}/known\"\nBatchMode yes\n"
        );
        fs::write(folder.join("sshd_config"), server_settings).unwrap();
        fs::write(folder.join("ssh_config"), client_settings).unwrap();

        let mut command = Command::new(sshd);
        command
            .args(["-D", "-E"])
            .arg(folder.join("log"))
            .arg("-f")
            .arg(folder.join("sshd_config"));
        let ssh = format!(
            "{} -F {} gpu-box",
            quoted(ssh),
            quoted(folder.join("ssh_config"))
        );
        let mut sshd = Self {
            process: command.stdin(Stdio::null()).spawn().unwrap(),
            ssh,
        };
        while TcpStream::connect(address).is_err() {
            if sshd.process.try_wait().unwrap().is_some() {
                skip(format_args!(
                    "sshd does not start: {}",
                    fs::read_to_string(folder.join("log")).unwrap_or_default()
                ));
                return None;
            }
            thread::sleep(Duration::from_millis(20));
        }
        Some(sshd)
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
