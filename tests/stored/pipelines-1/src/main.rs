//! `triage FILE…` sorts each ticket, and draws the calls that it took.

use runbook_pipeline::Result;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    let files: Vec<String> = std::env::args().skip(1).collect();
    if files.is_empty() {
        return Err("name the tickets to sort, such as examples/triage/tickets/crash.txt".into());
    }
    for file in files {
        let run = triage::triage().run(std::fs::read_to_string(&file)?).await;
        eprintln!("{}", run.trajectory);
        println!("{file}: {}", serde_json::to_string(&run.output?)?);
    }
    Ok(())
}
