//! `lock-storage FOLDER…`

#[cfg(unix)]
#[tokio::main(flavor = "current_thread")]
async fn main() -> std::process::ExitCode {
    lock_storage::run(lock_storage::files::book).await
}

#[cfg(not(unix))]
fn main() -> std::process::ExitCode {
    eprintln!("error: this example changes Unix file modes, so it runs only on Unix");
    std::process::ExitCode::FAILURE
}
