//! A temporary folder and the processes that run in it. Both go when it is dropped, or when this
//! process ends in any way.

use std::fs::File;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

pub struct Sandbox {
    pub dir: PathBuf,
    guard: Child,
}

impl Sandbox {
    pub fn new() -> Self {
        let dir = tempfile::Builder::new().prefix("nomad-operator-").tempdir().expect("a temporary folder").keep();
        let dir = dir.canonicalize().expect("the folder exists");
        // Nomad and its tasks may run as another user.
        std::fs::set_permissions(&dir, std::fs::Permissions::from_mode(0o711)).expect("our own folder");
        let mut guard = Command::new("bash");
        guard.args(["-c", include_str!("guard.sh"), "guard"]).arg(&dir).stdin(Stdio::piped()).process_group(0);
        Self { guard: guard.spawn().expect("bash is needed"), dir }
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let (path, draft) = (self.dir.join(name), self.dir.join(format!("{name}.draft")));
        std::fs::write(&draft, content).and_then(|()| std::fs::rename(&draft, &path)).expect("the sandbox is writable");
        path
    }

    /// A command that does not see the user's own clusters or credentials.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
        // A long run trades memory for the time that Go's servers spend collecting garbage.
        command.envs(std::env::var_os("GOGC").map(|percent| ("GOGC", percent)));
        command
            .env("HOME", &self.dir)
            .env("TMPDIR", &self.dir)
            .env("NOMAD_OPERATOR_SANDBOX", &self.dir)
            .stdin(Stdio::null());
        command
    }

    /// Like [`Self::command`], but never as root. A Nomad client that is root mounts folders, freezes cgroups and
    /// can signal any process on the machine. Of root's rights it keeps only that to open files.
    pub fn unprivileged(&self, program: impl AsRef<Path>) -> Command {
        let is_root = self.dir.metadata().expect("the folder exists").uid() == 0;
        let mut command = self.command(if is_root { Path::new("setpriv") } else { program.as_ref() });
        if is_root {
            command.args(["--reuid=65534", "--regid=65534", "--clear-groups"]);
            command.args(["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]).arg(program.as_ref());
        }
        // A client without cgroups can write a task's `memory.max` and the like to its working folder.
        command.current_dir(&self.dir);
        command
    }

    /// Output is appended to `NAME.log`.
    pub fn spawn(&self, name: &str, command: &mut Command) -> Process {
        let log = self.dir.join(format!("{name}.log"));
        let file = File::options().create(true).append(true).open(&log).expect("the sandbox is writable");
        // In its own group, so that Ctrl-C leaves the clean-up to the guard.
        command.stdout(file.try_clone().expect("a file handle")).stderr(file).process_group(0);
        let child = command.spawn().unwrap_or_else(|error| {
            panic!("cannot start {:?}: {error}. `make test` and `make demo` fetch the servers", command.get_program())
        });
        Process { child, log }
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // `wait` closes the guard's input.
        let _ = self.guard.wait();
    }
}

pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn signal(&self, name: &str) {
        signal(self.id(), name);
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("our own child")
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        super::eventually("the process to end", || self.exit_status().ok_or("it runs"))
    }

    #[track_caller]
    pub fn assert_running(&mut self) {
        if let Some(status) = self.exit_status() {
            panic!("the process ended with {status}:\n{}", self.log());
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

pub fn signal(pid: u32, name: &str) {
    let sent = Command::new("bash").args(["-c", r#"kill -s "$0" "$1""#, name, &pid.to_string()]).status();
    assert!(sent.is_ok_and(|status| status.success()), "cannot send {name} to {pid}");
}

/// From below the kernel's range and Nomad's dynamic ports, so that no outgoing connection or task wants it too.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| AtomicU32::new(fastrand::u32(..10_000)));
    loop {
        let port = 10_000 + (NEXT.fetch_add(1, Ordering::Relaxed) % 10_000) as u16;
        if TcpListener::bind(("127.0.0.1", port)).is_ok() && UdpSocket::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}

/// Standard output of a command that must succeed.
#[track_caller]
pub fn output(command: &mut Command) -> String {
    attempt(command)
        .unwrap_or_else(|error| panic!("{:?} {:?} failed: {error}", command.get_program(), command.get_args()))
}

/// Standard output, or both outputs if the command fails.
pub fn attempt(command: &mut Command) -> Result<String, String> {
    let output = command.output().map_err(|error| error.to_string())?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stdout) + &text(&output.stderr)) }
}
