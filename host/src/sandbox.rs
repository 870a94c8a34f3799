//! Runs bash inside bubblewrap. The core says which paths are writable, protected and secret.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use veyyon_platform::{LoadedConfig, SandboxMode, now};
use walkdir::WalkDir;

const ISOLATION: &str = "--unshare-all --die-with-parent --cap-drop ALL --ro-bind / / --dev /dev --proc /proc \
    --tmpfs /dev/shm --setenv TMPDIR /dev/shm";
const SECRET_WORDS: [&str; 5] = ["KEY", "SECRET", "TOKEN", "PASSWORD", "CREDENTIAL"];

/// The system's comes first, since a folder on the PATH, such as `.venv/bin`, may be one that commands can write.
static BWRAP: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let mut folders: Vec<_> =
        std::env::split_paths(&std::env::var_os("PATH")?).filter(|it| it.is_absolute()).collect();
    folders.sort_by_key(|folder| folder != Path::new("/usr/bin"));
    folders.iter().map(|folder| folder.join("bwrap")).find(|program| program.is_file())
});

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Write,
    Read,
    Hide,
}

/// Bubblewrap may be installed and still fail, as it does in many containers.
pub fn works() -> bool {
    bubblewrap().is_ok_and(|mut probe| {
        let probe = probe.args(["--", "bash", "-c", ":"]).stdin(Stdio::null()).stderr(Stdio::null());
        probe.status().is_ok_and(|status| status.success())
    })
}

pub fn may_have_blocked(output: &str) -> bool {
    let output = output.to_lowercase();
    ["read-only", "denied", "not permitted", "busy", "resol", "network", "connect"]
        .iter()
        .any(|it| output.contains(it))
}

/// A command that takes bash's arguments.
pub fn bash(config: &LoadedConfig, mode: SandboxMode) -> Result<(Command, Absent)> {
    let mut command = bubblewrap()?;
    let (mounts, absent) = mounts(config, mode);
    for (path, access) in &mounts {
        match access {
            Access::Write => command.arg("--bind").args([path, path]),
            Access::Read => command.arg("--ro-bind").args([path, path]),
            Access::Hide if path.is_dir() => command.arg("--tmpfs").arg(path),
            Access::Hide => command.args(["--ro-bind", "/dev/null"]).arg(path),
        };
    }
    for (path, _) in mounts.iter().filter(|(path, access)| **access == Access::Hide && path.is_dir()) {
        command.arg("--remount-ro").arg(path);
    }
    for (name, _) in std::env::vars_os() {
        if SECRET_WORDS.iter().any(|word| name.to_string_lossy().to_uppercase().contains(word)) {
            command.env_remove(name);
        }
    }
    command.args(["--", "bash"]);
    Ok((command, absent))
}

/// Sorted, so that a folder is mounted before what is in it.
fn mounts(config: &LoadedConfig, mode: SandboxMode) -> (BTreeMap<PathBuf, Access>, Absent) {
    let paths = config.sandbox_paths();
    let real = |paths: &[String]| {
        paths.iter().filter_map(|it| Path::new(it).canonicalize().ok()).collect::<Vec<_>>()
    };
    let (roots, protected, secret) = (real(&paths.writable), real(&paths.protected), real(&paths.secret));
    let open = if mode == SandboxMode::WorkspaceWrite { Access::Write } else { Access::Read };
    let mut mounts: BTreeMap<_, _> = roots.iter().map(|root| (root.clone(), open)).collect();

    let mut absent =
        Absent(paths.protected.iter().filter_map(|path| first_missing(Path::new(path))).collect());
    absent
        .0
        .retain(|(missing, _)| open == Access::Write && roots.iter().any(|root| missing.starts_with(root)));

    // A mount point cannot be renamed, so a guarded path cannot be moved aside along with its parent.
    for parent in protected
        .iter()
        .chain(&secret)
        .map(PathBuf::as_path)
        .chain(absent.parents())
        .flat_map(Path::ancestors)
    {
        if roots.iter().any(|root| parent.starts_with(root))
            && !protected.iter().any(|it| parent.starts_with(it))
        {
            mounts.insert(parent.into(), open);
        }
    }
    mounts.extend(protected.into_iter().map(|path| (path, Access::Read)));
    let mut hidden = secret;
    // Names such as `.env` and `.git` count at any depth.
    for root in &roots {
        let mut walk = WalkDir::new(root).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            let Ok(entry) = entry else { continue };
            let (path, text) = (entry.path(), entry.path().to_string_lossy());
            let (is_secret, is_folder) = (config.is_secret(&text), entry.file_type().is_dir());
            let parent_is_protected =
                || path.parent().is_some_and(|it| config.is_protected(&it.to_string_lossy()));
            if is_secret {
                hidden.extend(path.canonicalize());
            } else if config.is_protected(&text) && !parent_is_protected() {
                mounts.extend(path.canonicalize().map(|path| (path, Access::Read)));
            }
            if is_folder && (is_secret || is_generated(path)) {
                walk.skip_current_dir();
            }
        }
    }
    mounts.extend(hidden.iter().map(|path| (path.clone(), Access::Hide)));
    mounts.retain(|path, _| !hidden.iter().any(|above| path != above && path.starts_with(above)));
    (mounts, absent)
}

/// The first part of the path that does not exist, with links resolved, and the whole path.
fn first_missing(path: &Path) -> Option<(PathBuf, PathBuf)> {
    let missing = path.ancestors().take_while(|it| it.symlink_metadata().is_err()).last()?;
    Some((missing.parent()?.canonicalize().ok()?.join(missing.file_name()?), path.into()))
}

/// Protected paths that do not exist, and so cannot be mounted. If the command makes one, it is renamed.
#[derive(Default)]
pub struct Absent(Vec<(PathBuf, PathBuf)>);

impl Absent {
    fn parents(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter_map(|(missing, _)| missing.parent())
    }

    /// Gives the new names.
    pub fn move_aside(&mut self) -> Vec<String> {
        let made = self
            .0
            .drain(..)
            .filter(|(missing, path)| missing.is_symlink() || path.symlink_metadata().is_ok());
        made.filter_map(|(missing, _)| {
            let aside = format!("{}-blocked-{}", missing.display(), now().ms);
            std::fs::rename(&missing, &aside).ok().map(|()| aside)
        })
        .collect()
    }
}

impl Drop for Absent {
    fn drop(&mut self) {
        self.move_aside();
    }
}

/// Such folders hold most of a project's files, and the walk comes before every command.
fn is_generated(folder: &Path) -> bool {
    [".git/objects", "node_modules", "site-packages"].iter().any(|name| folder.ends_with(name))
        || folder.join("CACHEDIR.TAG").exists()
}

fn bubblewrap() -> Result<Command> {
    let mut filter = tempfile::tempfile()?;
    filter.write_all(&socket_filter()?)?;
    filter.rewind()?;
    let mut command = Command::new(BWRAP.as_ref().context("bubblewrap is not installed")?);
    command.args(ISOLATION.split_whitespace()).args(["--seccomp", &filter.as_raw_fd().to_string()]);
    // SAFETY: this makes one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(move || Ok(rustix::io::fcntl_setfd(&filter, rustix::io::FdFlags::empty())?)) };
    Ok(command)
}

/// A read-only mount does not stop `connect`, and Docker, tmux or D-Bus would act for the command outside.
#[cfg(target_os = "linux")]
fn socket_filter() -> Result<Vec<u8>> {
    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
        SeccompRule,
    };
    const X32: i64 = 0x4000_0000;

    let family = |family| {
        SeccompRule::new(vec![SeccompCondition::new(
            0,
            SeccompCmpArgLen::Dword,
            SeccompCmpOp::Eq,
            family as u64,
        )?])
    };
    let families = vec![family(libc::AF_UNIX)?, family(libc::AF_VSOCK)?];
    // io_uring opens sockets without the system call.
    let calls = [(libc::SYS_socket, families), (libc::SYS_io_uring_setup, Vec::new())];
    let rules =
        calls.into_iter().flat_map(|(call, rules)| [(call | X32, rules.clone()), (call, rules)]).collect();
    let (refuse, arch) = (SeccompAction::Errno(libc::EPERM as u32), std::env::consts::ARCH.try_into()?);
    let program: BpfProgram = SeccompFilter::new(rules, SeccompAction::Allow, refuse, arch)?.try_into()?;
    Ok(program
        .iter()
        .flat_map(|it| [&it.code.to_ne_bytes()[..], &[it.jt, it.jf], &it.k.to_ne_bytes()].concat())
        .collect())
}

#[cfg(not(target_os = "linux"))]
fn socket_filter() -> Result<Vec<u8>> {
    anyhow::bail!("bubblewrap needs Linux")
}
