#[test]
fn elsewhere() {}
