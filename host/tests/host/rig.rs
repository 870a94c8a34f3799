//! A throw-away home and workspace, and the two ways to run the binary in them.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::mock::{Mock, Response};

pub const KEY: &str = "sk-made-up-for-these-tests";
const BINARY: &str = env!("CARGO_BIN_EXE_veyyon");

pub struct Rig {
    folder: tempfile::TempDir,
    pub mock: Mock,
    pub env: Vec<(&'static str, String)>,
}

pub struct Ran {
    pub code: i32,
    pub text: String,
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[track_caller]
pub fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} in:\n{text}");
}

pub fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > Duration::from_secs(30) {
            return false;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    true
}

/// Whether any process has this in its command line.
pub fn is_running(marker: &str) -> bool {
    let listing = Command::new("ps").args(["-A", "-ww", "-o", "args="]).output().unwrap();
    String::from_utf8_lossy(&listing.stdout).contains(marker)
}

impl Rig {
    pub fn new(responses: Vec<Response>) -> Self {
        let (folder, mock) = (tempfile::tempdir().unwrap(), Mock::start(responses));
        let env = vec![
            ("HOME", folder.path().join("home").display().to_string()),
            ("PATH", std::env::var("PATH").unwrap()),
            ("TERM", "xterm".into()),
            ("VEYYON_BASE_URL", mock.url.clone()),
            ("VEYYON_MODEL", "mock".into()),
            ("VEYYON_API_KEY", KEY.into()),
        ];
        let rig = Self { folder, mock, env };
        rig.write("notes.txt", "one\ntwo\n");
        rig.write("../home/.profile", "");
        rig
    }

    /// Leaves bubblewrap off the PATH.
    pub fn without_sandbox(mut self) -> Self {
        std::fs::create_dir(self.path("../bin")).unwrap();
        for program in ["bash", "sh", "cat", "env", "sleep", "touch"] {
            let found = ["/usr/bin", "/bin"]
                .map(|folder| PathBuf::from(folder).join(program))
                .into_iter()
                .find(|it| it.exists());
            std::os::unix::fs::symlink(found.unwrap(), self.path("../bin").join(program)).unwrap();
        }
        self.env.push(("PATH", self.path("../bin").display().to_string()));
        self
    }

    /// Relative to the workspace.
    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join("work").join(path)
    }

    pub fn write(&self, path: &str, text: &str) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn configure(&self, toml: &str) {
        self.write("../home/.config/veyyon/config.toml", toml);
    }

    pub fn saved_files(&self) -> Vec<PathBuf> {
        let entries = walkdir::WalkDir::new(self.path("../home/.local/state/veyyon")).into_iter().flatten();
        entries.map(|entry| entry.into_path()).filter(|path| path.is_file()).collect()
    }

    pub fn pipe(&self, args: &[&str], input: &str) -> Ran {
        let mut command = Command::new(BINARY);
        command.args(args).current_dir(self.path("")).env_clear().envs(self.env.clone());
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).ok();
        let output = child.wait_with_output().unwrap();
        Ran {
            code: output.status.code().unwrap(),
            text: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        }
    }

    pub fn start_in_terminal(
        &self,
        args: &[&str],
        cols: u16,
    ) -> (Box<dyn Child + Send + Sync>, Box<dyn MasterPty + Send>) {
        let pty = native_pty_system().openpty(PtySize { rows: 24, cols, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new(BINARY);
        command.args(args);
        command.cwd(self.path(""));
        command.env_clear();
        self.env.iter().for_each(|(name, value)| command.env(name, value));
        (pty.slave.spawn_command(command).unwrap(), pty.master)
    }

    pub fn terminal(&self, args: &[&str], cols: u16) -> Terminal {
        let (child, master) = self.start_in_terminal(args, cols);
        let terminal = Terminal {
            child,
            keyboard: Arc::new(Mutex::new(master.take_writer().unwrap())),
            seen: Arc::new(Mutex::new((
                vt100::Parser::new(24.try_into().unwrap(), cols.try_into().unwrap(), 0),
                Vec::new(),
            ))),
            master,
        };
        let (keyboard, seen) = (terminal.keyboard.clone(), terminal.seen.clone());
        let bytes = std::io::BufReader::new(terminal.master.try_clone_reader().unwrap()).bytes();
        std::thread::spawn(move || {
            for byte in bytes.map_while(Result::ok) {
                let (parser, raw) = &mut *seen.lock().unwrap();
                parser.process(&[byte]);
                raw.push(byte);
                if raw.ends_with(b"\x1b[6n") {
                    let (row, column) = parser.screen().cursor_position();
                    keyboard
                        .lock()
                        .unwrap()
                        .write_all(format!("\x1b[{};{}R", row + 1, column + 1).as_bytes())
                        .ok();
                }
            }
        });
        terminal.expect("/help");
        terminal
    }
}

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Arc<Mutex<Box<dyn Write + Send>>>,
    seen: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
}

impl Terminal {
    pub fn press(&self, keys: &str) {
        self.keyboard.lock().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    pub fn enter(&self, line: &str) {
        self.press(&format!("{line}\r"));
    }

    pub fn screen(&self) -> String {
        self.seen.lock().unwrap().0.screen().contents()
    }

    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().1).into()
    }

    #[track_caller]
    fn wait(&self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        let mut screen = String::new();
        let held = eventually(|| {
            screen = self.screen();
            holds(&screen)
        });
        assert!(held, "no {what:?} on this screen:\n{screen}");
        screen
    }

    #[track_caller]
    pub fn expect(&self, text: &str) -> String {
        self.wait(text, |screen| screen.contains(text))
    }

    /// Waits for the status row to hold this.
    #[track_caller]
    pub fn status(&self, text: &str) -> String {
        self.wait(text, |screen| screen.trim_end().lines().last().is_some_and(|row| row.contains(text)))
    }

    pub fn quit(mut self) -> u32 {
        self.press("\x04");
        assert!(eventually(|| self.child.try_wait().unwrap().is_some()), "still running:\n{}", self.screen());
        self.child.wait().unwrap().exit_code()
    }
}

/// Dropping a terminal is `kill -9`.
impl Drop for Terminal {
    fn drop(&mut self) {
        if let (Ok(None), Some(id)) = (self.child.try_wait(), self.child.process_id()) {
            let id = rustix::process::Pid::from_raw(id as i32).unwrap();
            rustix::process::kill_process(id, rustix::process::Signal::KILL).unwrap();
            self.child.wait().unwrap();
        }
    }
}
