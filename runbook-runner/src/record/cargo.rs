//! Cargo gives its test binaries no id in common. Its process and the moment that it started are one.

/// `None` unless Cargo has started this process.
#[cfg(target_os = "linux")]
pub(super) fn cargo_invocation() -> Option<String> {
    use std::fs;

    let parent = std::os::unix::process::parent_id();
    let stat = fs::read_to_string(format!("/proc/{parent}/stat")).ok()?;
    let started = stat.split_once(" (cargo) ")?.1.split(' ').nth(19)?;
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("cargo-{}-{parent}-{started}", boot.get(..8)?))
}

/// `None` unless Cargo has started this process.
#[cfg(not(target_os = "linux"))]
pub(super) fn cargo_invocation() -> Option<String> {
    use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

    let mut system = System::new();
    let mut process = |pid| {
        let which = ProcessesToUpdate::Some(&[pid]);
        system.refresh_processes_specifics(which, false, ProcessRefreshKind::nothing());
        system.process(pid).map(|it| (it.parent(), it.name().to_owned(), it.start_time()))
    };
    let parent = process(sysinfo::get_current_pid().ok()?)?.0?;
    let (_, name, started) = process(parent)?;
    (name == "cargo" || name == "cargo.exe").then(|| format!("cargo-{parent}-{started}"))
}
