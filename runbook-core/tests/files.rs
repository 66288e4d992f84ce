use std::fs;

use runbook_core::files::{self, MAX_TEXT_BYTES, Transaction};

#[test]
fn a_transaction_writes_all_files_or_none() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::write(path("old"), "before").unwrap();
    fs::create_dir(path("in the way")).unwrap();
    let mut transaction = Transaction::default();
    ["old", "new", "in the way"].iter().for_each(|name| transaction.write(path(name), "after"));
    assert!(transaction.commit().unwrap_err().to_string().contains("in the way"));
    assert_eq!(fs::read_to_string(path("old")).unwrap(), "before");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn permissions_and_symlinks_stay() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let (real, link) = (folder.path().join("real"), folder.path().join("link"));
    fs::write(&real, "before").unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real", &link).unwrap();
    let mut transaction = Transaction::default();
    transaction.write(&link, "after");
    transaction.commit().unwrap();
    assert!(link.is_symlink());
    assert_eq!(
        (
            fs::read_to_string(&real).unwrap().as_str(),
            fs::metadata(&real).unwrap().permissions().mode() & 0o777
        ),
        ("after", 0o640)
    );
}

#[test]
fn a_file_that_is_too_large_or_not_utf_8_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file.md");
    for (bytes, why) in [
        (vec![b'a'; MAX_TEXT_BYTES as usize + 1], "limit of 4 MiB"),
        (b"a\ncaf\xe9".to_vec(), "line 2 is not UTF-8"),
    ] {
        fs::write(&path, bytes).unwrap();
        let message = files::read(&path).unwrap_err().to_string();
        assert!(message.contains("file.md") && message.contains(why), "{message}");
    }
}
