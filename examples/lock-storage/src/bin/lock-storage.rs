//! `lock-storage FOLDER…`

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::process::ExitCode {
    lock_storage::run(lock_storage::files::book).await
}
