//! A scratch folder in which to run the `keyroll` command.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub struct Sandbox(TempDir);

pub struct Run {
    pub line: String,
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}

/// Waits for another process. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

impl Sandbox {
    /// In memory where the system offers that, because thousands of syncs are slow on a disk.
    pub fn new() -> Self {
        Self(tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap())
    }

    /// With `source` as the copybook `c.cpy`.
    pub fn with_copybook(source: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("c.cpy", source);
        sandbox
    }

    /// Runs `command` on `input` as standard input, with that copybook.
    pub fn convert(&self, command: &str, input: impl AsRef<[u8]>) -> Run {
        self.pipe(&format!("{command} - --copybook c.cpy"), input.as_ref())
    }

    pub fn with_fixture(name: &str) -> Self {
        let sandbox = Self::new();
        sandbox.copy_in(&fixture(name), ".");
        sandbox
    }

    /// The same, in a folder from which libraries may be loaded.
    pub fn with_code(name: &str) -> Self {
        let sandbox = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        sandbox.copy_in(&fixture(name), ".");
        sandbox
    }

    pub fn copy_in(&self, folder: &Path, to: &str) {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let name = format!("{to}/{}", entry.file_name().to_str().unwrap());
            if entry.path().is_dir() {
                self.copy_in(&entry.path(), &name);
            } else {
                self.write(&name, fs::read(entry.path()).unwrap());
            }
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// Replaces `old`, which must be there, in a text file.
    pub fn edit(&self, name: &str, old: &str, new: &str) -> &Self {
        let text = self.text(name);
        assert!(text.contains(old), "{name} has no {old:?}");
        self.write(name, text.replacen(old, new, 1))
    }

    /// Every file under `folder`, by its path in the sandbox.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(self.path(folder)).unwrap().map(Result::unwrap) {
            let name = format!("{folder}/{}", entry.file_name().to_str().unwrap());
            if entry.path().is_dir() {
                files.extend(self.files(&name));
            } else {
                files.insert(name.clone(), self.read(&name));
            }
        }
        files
    }

    /// The command with the words of `line`.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_keyroll"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> Run {
        self.pipe(line, &[])
    }

    pub fn pipe(&self, line: &str, input: &[u8]) -> Run {
        Self::finish(self.command(line), line, input)
    }

    /// Runs `script` in a shell that has `keyroll` on its path.
    pub fn shell(&self, script: &str) -> Run {
        let binaries = Path::new(env!("CARGO_BIN_EXE_keyroll")).parent().unwrap();
        let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).env("PATH", path).current_dir(self.0.path());
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self::finish(shell, script, &[])
    }

    fn finish(mut command: Command, line: &str, input: &[u8]) -> Run {
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // The command may stop reading early.
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let stderr = String::from_utf8(output.stderr).unwrap();
        Run {
            line: line.to_owned(),
            code: output.status.code().unwrap(),
            stdout: output.stdout,
            stderr,
        }
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Run {
        self.run(line).exits(0)
    }

    /// Runs a command that must exit with `code` and change no file, and returns its message.
    #[track_caller]
    pub fn fails(&self, code: i32, line: &str) -> String {
        let before = self.files(".");
        let run = self.run(line).exits(code);
        assert!(before == self.files("."), "`{line}` failed, and changed files");
        run.stderr
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "keyroll {}\n{}", self.line, self.stderr);
        self
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.stdout).unwrap()
    }

    /// The command and all that it printed, for a snapshot.
    pub fn transcript(&self) -> String {
        format!("$ keyroll {}\n{}{}\n", self.line, self.stderr, self.text())
    }
}
