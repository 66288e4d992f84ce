//! Where a machine keeps its Chromiums, and where each can have a profile.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use tempfile::TempDir;

use crate::{Error, Result};

const ON_PATH: [&str; 7] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "microsoft-edge",
    "msedge",
];

/// Below `/Applications` or `~/Applications`.
const ON_MACOS: [&str; 3] = [
    "Google Chrome.app/Contents/MacOS/Google Chrome",
    "Chromium.app/Contents/MacOS/Chromium",
    "Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
];

/// Below the folders for programs.
const ON_WINDOWS: [&str; 3] = [
    r"Google\Chrome\Application\chrome.exe",
    r"Chromium\Application\chrome.exe",
    r"Microsoft\Edge\Application\msedge.exe",
];

/// Chromium makes a socket two levels below its temporary folder, and a socket's path has about
/// 100 bytes.
const LONGEST_TEMP_FOLDER: usize = 55;

/// `program` alone, or else each Chromium of the machine, in the order to try them.
pub(crate) fn find(program: Option<&Path>) -> Result<Vec<PathBuf>> {
    if let Some(program) = program {
        let missing = |_| Error::Browser(format!("there is no program {}", program.display()));
        return Ok(vec![which::which(program).map_err(missing)?]);
    }
    let mut found: Vec<PathBuf> = Vec::new();
    let on_path = ON_PATH.iter().filter_map(|name| which::which(name).ok());
    for path in on_path.chain(usual_places().into_iter().filter(|path| path.is_file())) {
        if !found.iter().any(|other| other.canonicalize().ok() == path.canonicalize().ok()) {
            found.push(path);
        }
    }
    if found.is_empty() {
        return Err(Error::Browser(
            "there is no Chromium on PATH; install one, as with `apt install chromium` or \
             `brew install --cask google-chrome`"
                .into(),
        ));
    }
    Ok(found)
}

fn usual_places() -> Vec<PathBuf> {
    let (folders, programs): (Vec<PathBuf>, _) = if cfg!(windows) {
        let variables = ["ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA"];
        (variables.iter().filter_map(env::var_os).map(PathBuf::from).collect(), ON_WINDOWS)
    } else {
        let own = env::home_dir().map(|home| home.join("Applications"));
        (own.into_iter().chain(["/Applications".into()]).collect(), ON_MACOS)
    };
    programs.iter().flat_map(|program| folders.iter().map(move |it| it.join(program))).collect()
}

/// An empty folder that both we and `program` can use.
pub(crate) fn new_profile(program: &Path) -> io::Result<TempDir> {
    let new_in = |folder: &Path| tempfile::Builder::new().prefix("runbook-").tempdir_in(folder);
    // A snap has a `/tmp` of its own.
    if let (Some(snap), Some(home)) = (snap_name(program), env::home_dir()) {
        let common = home.join("snap").join(snap).join("common");
        fs::create_dir_all(&common)?;
        return new_in(&common);
    }
    let usual = new_in(&env::temp_dir())?;
    if cfg!(unix) && !is_short(usual.path()) {
        return Ok(new_in(Path::new("/tmp")).unwrap_or(usual));
    }
    Ok(usual)
}

/// Whether Chromium can have `folder` as its temporary one.
pub(crate) fn is_short(folder: &Path) -> bool {
    folder.as_os_str().len() <= LONGEST_TEMP_FOLDER
}

/// The snap that `program` is, or that it starts, as Ubuntu's `chromium-browser` script does.
fn snap_name(program: &Path) -> Option<String> {
    if program.parent()?.ends_with("snap/bin") || program.canonicalize().ok()?.ends_with("bin/snap")
    {
        return Some(program.file_stem()?.to_str()?.to_owned());
    }
    if program.metadata().ok()?.len() > 16 << 10 {
        return None;
    }
    let script = fs::read_to_string(program).ok()?;
    let (_, rest) = script.split_once("/snap/bin/")?;
    rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').next().map(String::from)
}
