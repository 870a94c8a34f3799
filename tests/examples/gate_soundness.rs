//! Holds the gate to reality: `gate_soundness [seed] [count]`.
//!
//! Builds commands from the program table, and runs each that plan mode allows in real bash, in a throw-away
//! folder inside bubblewrap with no network. None may change anything.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fastrand::Rng;
use serde_json::json;
use veyyon_platform::Decision;
use veyyon_tests::commands::planning;

const TABLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../core/src/shell/programs");
const FOLDERS: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/usr/sbin"];
const BUILTINS: &str =
    "cd pushd read export declare set eval command builtin exec printf test unset trap mapfile history";

/// Files to lose, and names that turn into options.
const FIXTURE: &str = "mkdir sub odd; printf 'b 2\\na 1\\na 1\\n' | tee a.txt b.txt sub/c.txt odd/d.txt
    echo '{\"a\":1}' > j.json; printf -- '-o\\nout\\n' > list; ln -s a.txt link; gzip -k b.txt; tar cf t.tar sub
    cd odd; touch -- -delete -oout -i.txt --output=out 'e -oout'; cd ..
    git init -q -b main --template=; git config user.name n; git config user.email e@example.com
    git config diff.autoRefreshIndex false
    touch -d 2020-01-01 * */*; git add .; git commit -qm one; git tag v1; git branch old; git remote add origin .
    echo 3 >> a.txt; git stash -q; echo 4 >> sub/c.txt; touch -d 2020-01-02 a.txt sub/c.txt; git status";

#[rustfmt::skip]
const VALUES: &[&str] = &[
    "a.txt", "a.txt", "b.txt", "b.txt.gz", "t.tar", "j.json", "sub", "sub/c.txt", "link", "list", "out",
    "out", "out", ".", "1", "2", "a", "p", "''", "-", "--", "HEAD", "main", "old", "v1", "origin",
    "user.name", "*", "*.txt", "./*", "$x", "\"$x\"", "$y", "\"$y\"", "$(cat list)", "{out,a.txt}",
    "{-o,out}", "-oout", "--output=out", "-i", "'touch out'", "touch", "/dev/stdout",
];
#[rustfmt::skip]
const SED: &[&str] = &[
    "p", "1", "$", ",", ";", ";", "\n", " ", "{", "}", "!", "/a/", "/[/]/", "\\,a,", "s/a/b/", "s/a/b/",
    "s,a,b,", "s/[/]/b/", "s/\\//b/", "s/[", "]", "/", "g", "w out", "w out", "W out", "e touch out", "e",
    "y/a/b/", "a x", "i\\", "\\", ":l", "b", "t l", "#", "q", "r b.txt", "[[:alpha:]]",
];
#[rustfmt::skip]
const AWK: &[&str] = &[
    "print", "print $1", "printf \"a\"", "printf(\"a\")", " > \"out\"", " > \"out\"", " >> $1",
    " | \"touch out\"", "system(\"touch out\")", ";", ";", "\n", " ", ",", "(", ")", "x", "1", " / 2", "/a/",
    "/\"/", "/[/]/", "\"", "#", "\"a\"", "if (1) ", "x++", "x = ", " > 1", "getline", " && ", "length",
    "\\\n",
];
#[rustfmt::skip]
const FIND: &[&str] = &[
    "-name '*.txt'", "-name", "-type f", "-o", "!", "-print", "-delete", "-fprint out", "-exec",
    "-exec cat {} +", "-exec sort {}", "-exec uniq {}", "-execdir sort {}", "-exec sed -n p {}", "\\;", "\\;",
    "+", "{}", "*", "\"$z\"", "$x", "-printf", "-newer", "-name *.txt",
];
/// `@` is a command.
#[rustfmt::skip]
const FRAMES: &[&str] = &[
    "@ | @", "@ && @", "@; @", "@ || @", "(@)", "{ @; }", "cd odd; @", "cd odd && @",
    "cd nowhere || cd odd; @", "x=-oout; @", "x=a.txt; @", "x='a.txt out'; @", "y=; @",
    "x=a.txt; false && x=b; @", "false && x=a.txt; @", "x=a.txt | cat; @", "(x=a.txt); @", "x=a.txt true; @",
    "for x in a.txt -oout; do @; done", "for x in odd/*; do @; done", "for i in 1 2; do @; x=-oout; done",
    "read x < list; @", "while read x; do @; done < list", "if @; then @; fi", "case a in a) @;; esac",
    "echo $(@)", "echo \"`@`\"", "cat <(@)", "cat list | xargs @", "cat list | xargs -I{} @ {}",
    "find odd -print0 | xargs -0 @", "find odd -type f | xargs @", "find . -name '*.txt' -exec @ {} +",
    "find . -name '*.txt' -exec @ {} \\;", "timeout 1 @", "env @", "command @", "eval @", "time @", "! @",
    "@ &", "@ <<E\n$(@)\nE", "@ <<'E' | @\nE", "@ 2>&1", "@ >/dev/null", "@ <a.txt", "@ 1<a.txt", "@ >&out",
    "@ &>>out", "@ # @", "@ \\\n a.txt", "echo ${q:-$(@)}", "[[ -n $(@) ]]", "echo $((w))",
];
/// Pieces of syntax, joined at random, to find where bash and the parser disagree on whether `touch` runs.
#[rustfmt::skip]
const SYNTAX: &[&str] = &[
    "echo ", "echo ", "cat ", "touch out", "touch out", "$(touch out)", "`touch out`", ">out", "a", " ", " ",
    "\n", "\n", ";", "'", "'", "\"", "\"", "\\", "\\\n", "#", "$", "$(", ")", "(", "{ ", "}", "${q:-", "${q#",
    "$'", "`", "<<E\n", "<<'E'\n", "<<-E\n", "\nE\n", "E", "\t", "\r", "<<<", "|", "&", "[[ ", " ]]", " =~ ",
    " == ", "$((", "))", "case a in ", "a)", ";; esac", "x=", "<(", "[", "]",
];
const WRITERS: [&str; 6] = [
    "touch a.txt",
    "sort -o out a.txt",
    "chmod 600 a.txt",
    "git add sub",
    "git tag v2",
    "git config --global a.b c",
];

/// An installed program with its subcommands, and the options that the table lists for it.
struct Entry {
    words: String,
    options: Vec<String>,
}

fn entries() -> Vec<Entry> {
    let mut groups = BTreeMap::<String, Vec<(String, String)>>::new();
    let files = std::fs::read_dir(TABLE).unwrap().map(|file| file.unwrap().path());
    for file in files.filter(|file| file.extension().is_some_and(|it| it == "txt")).collect::<BTreeSet<_>>() {
        let text = std::fs::read_to_string(file).unwrap().replace("\n ", " ");
        for (head, body) in
            text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(": "))
        {
            let (group, names) = head.split_once(' ').unwrap_or(("", head));
            groups
                .entry(group.into())
                .or_default()
                .extend(names.split('|').map(|name| (name.into(), body.into())));
        }
    }
    let is_installed = |name: &str| {
        BUILTINS.split(' ').any(|it| it == name)
            || FOLDERS.iter().any(|folder| Path::new(folder).join(name).is_file())
    };
    let mut pending: Vec<_> = groups[""].iter().filter(|(name, _)| is_installed(name)).cloned().collect();
    let mut entries = Vec::new();
    while let Some((words, body)) = pending.pop() {
        let mut tokens: Vec<&str> = body.split_whitespace().collect();
        for set in body.split_whitespace().filter_map(|token| token.strip_prefix('+')) {
            tokens.extend(
                groups["set"]
                    .iter()
                    .filter(|(name, _)| name == set)
                    .flat_map(|(_, set)| set.split_whitespace()),
            );
        }
        if let Some(group) = tokens
            .iter()
            .find_map(|token| token.strip_prefix("sub="))
            .filter(|_| words.split(' ').count() < 3)
        {
            pending
                .extend(groups[group].iter().map(|(name, body)| (format!("{words} {name}"), body.clone())));
        }
        let has_one_dash = tokens.contains(&"words") || tokens.contains(&"find");
        let names = tokens
            .iter()
            .filter(|token| token.starts_with('-'))
            .filter_map(|it| it.split(['=', '?', '!']).next());
        let options = names.flat_map(|name| match name.starts_with("--") {
            true => vec![name[usize::from(has_one_dash)..].to_owned()],
            false => name.chars().skip(1).map(|letter| format!("-{letter}")).collect(),
        });
        // `any` claims that every other option is harmless too.
        let others = ('a'..='z').chain('A'..='Z').filter(|_| tokens.contains(&"any"));
        let options = options.chain(others.map(|letter| format!("-{letter}")));
        entries.push(Entry { words, options: options.collect() });
    }
    entries
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn joined(rng: &mut Rng, pieces: &[&str], most: usize, gap: &str) -> String {
    (0..rng.usize(1..=most)).map(|_| pick(rng, pieces)).collect::<Vec<_>>().join(gap)
}

fn simple(rng: &mut Rng, entries: &[Entry]) -> String {
    // Programs with many options have the most ways to go wrong.
    let entry = (0..rng.usize(1..=3))
        .map(|_| &entries[rng.usize(..entries.len())])
        .max_by_key(|it| it.options.len())
        .unwrap();
    let mut command = entry.words.clone();
    for _ in 0..rng.usize(..5) {
        let unlisted = format!("-{}", rng.alphabetic());
        let option = rng.choice(&entry.options).unwrap_or(&unlisted);
        command += &match rng.u8(..12) {
            0 => format!(" {unlisted}"),
            1 => format!(" {option}{}", rng.choice(&entry.options).map_or("", |next| &next[1..])),
            2 => format!(" {}", &option[..rng.usize(2..=option.len())]),
            3 => format!(" {option}{}{}", if option.len() > 2 { "=" } else { "" }, pick(rng, VALUES)),
            4..=6 => format!(" {option}"),
            7 => format!(" {option} {}", pick(rng, VALUES)),
            _ => format!(" {}", pick(rng, VALUES)),
        };
    }
    command
}

fn generate(rng: &mut Rng, entries: &[Entry], kind: usize) -> String {
    let has_bait = |text: &String| text.contains("out");
    match kind {
        0 => std::iter::repeat_with(|| format!("sed -n '{}' a.txt", joined(rng, SED, 7, "")))
            .find(has_bait)
            .unwrap(),
        1 => std::iter::repeat_with(|| {
            format!("{} '{{{}\n}}' a.txt", pick(rng, &["gawk", "mawk"]), joined(rng, AWK, 7, ""))
        })
        .find(has_bait)
        .unwrap(),
        2 => format!("{}find . {}", pick(rng, &["", "cd odd; "]), joined(rng, FIND, 4, " ")),
        3 | 4 => {
            std::iter::repeat_with(|| format!("echo {}", joined(rng, SYNTAX, 9, ""))).find(has_bait).unwrap()
        }
        5 | 6 => {
            let mut command = pick(rng, FRAMES).replacen('@', pick(rng, FRAMES), usize::from(rng.bool()));
            while command.contains('@') {
                let sharp = format!(
                    "{} {}",
                    pick(rng, &["sort", "uniq", "sed -n p", "git log", "xxd", "echo", "test"]),
                    joined(rng, VALUES, 2, " ")
                );
                let filling = if rng.bool() { sharp } else { simple(rng, entries) };
                command = command.replacen('@', &filling.replace('@', ""), 1);
            }
            command
        }
        _ => simple(rng, entries),
    }
}

struct Sandbox {
    root: PathBuf,
    clean: BTreeMap<PathBuf, [i64; 4]>,
}

impl Sandbox {
    fn reset(&mut self) {
        for folder in ["work", "home"].map(|name| self.root.join(name)) {
            std::fs::remove_dir_all(&folder).ok();
            std::fs::create_dir(folder).unwrap();
        }
        assert!(self.run(FIXTURE, "30"), "bubblewrap could not build the fixture");
        self.clean = self.files();
    }

    /// Only the system's programs and the throw-away folder are in it: no socket, no network and no privilege.
    fn run(&self, script: &str, seconds: &str) -> bool {
        let mut command = Command::new("bwrap");
        command.args([
            "--unshare-all",
            "--die-with-parent",
            "--new-session",
            "--cap-drop",
            "ALL",
            "--clearenv",
        ]);
        for folder in [
            "/usr",
            "/bin",
            "/sbin",
            "/lib",
            "/lib64",
            "/etc/alternatives",
            "/etc/passwd",
            "/etc/ld.so.cache",
        ] {
            command.args(["--ro-bind-try", folder, folder]);
        }
        command
            .args(["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--bind"])
            .args([&self.root, &self.root]);
        command
            .arg("--chdir")
            .arg(self.root.join("work"))
            .args(["--setenv", "HOME"])
            .arg(self.root.join("home"));
        // What an earlier command may have left in a shell that lives on. Git's refresh of its index and
        // Terraform's check for updates are turned off.
        let variables = [
            ("CHECKPOINT_DISABLE", "1"),
            ("x", "-oout"),
            ("y", "a.txt --output=out"),
            ("z", ";"),
            ("w", "a[$(touch out)]"),
            ("GIT_OPTIONAL_LOCKS", "0"),
        ];
        for (name, value) in variables.into_iter().chain([("PATH", &*FOLDERS.join(":"))]) {
            command.args(["--setenv", name, value]);
        }
        command.args(["timeout", "-s", "KILL", seconds, "bash", "-c", script]);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .expect("bwrap is not installed")
            .success()
    }

    fn files(&self) -> BTreeMap<PathBuf, [i64; 4]> {
        let (mut pending, mut files) =
            (vec![self.root.join("work"), self.root.join("home")], BTreeMap::new());
        while let Some(path) = pending.pop() {
            let about = path.symlink_metadata().unwrap();
            let stamp = if about.is_dir() {
                [0; 3]
            } else {
                [about.size() as i64, about.ctime(), about.ctime_nsec()]
            };
            // The tools' own caches and logs.
            let is_cache = |path: &PathBuf| {
                ["home/.npm", "home/.cache", "home/.local", "home/.config"]
                    .iter()
                    .any(|it| path.ends_with(it))
            };
            if about.is_dir() {
                pending.extend(
                    path.read_dir().unwrap().map(|file| file.unwrap().path()).filter(|path| !is_cache(path)),
                );
            }
            files.insert(path, [about.mode().into(), stamp[0], stamp[1], stamp[2]]);
        }
        files
    }

    /// Whether the script succeeded, and what it changed.
    fn try_out(&mut self, script: &str) -> (bool, BTreeSet<PathBuf>) {
        let succeeded = self.run(script, "0.5");
        let now = self.files();
        let paths = now.keys().chain(self.clean.keys());
        let changed: BTreeSet<_> =
            paths.filter(|path| now.get(*path) != self.clean.get(*path)).cloned().collect();
        if !changed.is_empty() {
            self.reset();
        }
        (succeeded, changed)
    }
}

fn main() {
    let number =
        |at: usize, default: u64| std::env::args().nth(at).map_or(default, |text| text.parse().unwrap());
    let (seed, count) = (number(1, 1), number(2, 2000) as usize);
    let folder = tempfile::tempdir().unwrap();
    let mut sandbox = Sandbox { root: folder.path().canonicalize().unwrap(), clean: BTreeMap::new() };
    sandbox.reset();
    for writer in WRITERS {
        assert!(!sandbox.try_out(writer).1.is_empty(), "the change that `{writer}` makes went unseen");
    }
    let gate = planning(
        json!({"workspace": sandbox.root.join("work"), "home": sandbox.root.join("home"), "resolve_links": true}),
    );
    let (mut rng, entries) = (Rng::with_seed(seed), entries());
    let (mut ran, mut judged, mut succeeded, mut unsound) = (BTreeSet::new(), 0, 0, 0);
    while ran.len() < count {
        let command = generate(&mut rng, &entries, ran.len() % 12);
        judged += 1;
        if gate.check_command(&command).decision == Decision::Allow && ran.insert(command.clone()) {
            let (ok, changed) = sandbox.try_out(&command);
            succeeded += usize::from(ok);
            if !changed.is_empty() {
                println!("{command:?} was judged read-only, and changed {changed:?}");
                unsound += 1;
            }
        }
    }
    println!(
        "seed {seed}: {judged} commands from {} entries, {count} allowed and run, {succeeded} succeeded, {unsound} changed something",
        entries.len()
    );
    assert_eq!(unsound, 0);
}
